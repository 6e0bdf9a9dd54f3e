## Cards

heading = { $agent } fragt
question-of = Frage { $number } von { $count }
part-of = Teil { $number } von { $count }
question-part-of = Frage { $question }, Teil { $number } von { $count }
file-of = Datei { $number } von { $count }
files-missing = Anhänge, die hier nicht gezeigt werden können: { $count }. Sie liegen im Posteingang.
source = Von { $source }
addressed = Für { $names }
recommended = (empfohlen)
preview-of = Vorschau von { $option }
text-is-above = Die ganze Frage und ihre Optionen stehen in den Nachrichten oben.
more-is-above = Mehr steht in den Nachrichten oben.
answering = { $name } antwortet gerade.
so-far = Bisher: { $given }
earlier-answer = Frage { $number }: { $given }
note = Notiz: { $note }
reason = Grund: { $reason }
dissent = { $name } hat anders gewählt: { $given }
quorum = { $quorum } Personen müssen dieselbe Option wählen. Ablehnen ist ein Veto.
tally = Stimmen für { $option }: { $count } von { $quorum } ({ $names })
no-deadline = Keine Frist.
deadline = Antworte bis { $time }.
deadline-or-default = Antworte bis { $time }, sonst gilt Option { $keys }.
reminder = Erinnerung { $number }: { $code } wartet auf eine Antwort.
escalation = Eskalation { $number }: Jetzt dürfen weitere Personen { $code } beantworten.

## Controls and forms

other = Andere…
add-note = Notiz…
done = Fertig
back = Zurück
start-over = Neu beginnen
dismiss = Ablehnen
your-answer = Deine Antwort
your-note = Deine Notiz
form-title = { $label } zu { $code }
prompt-answer = { $name }, antworte auf diese Nachricht mit deiner Antwort zu { $code }.
prompt-note = { $name }, antworte auf diese Nachricht mit deiner Notiz zu { $code }.

## How to answer. The words that people type (answer:, note:, back, dismiss, start over) stay English.

how-multi = Wähle alles Passende und drücke Fertig.
how-other = Drücke Andere…, um deine Antwort zu tippen.
how-unread = Antworten hier werden nicht gelesen. Zum Antworten: askbridge answer { $code }
how-quote-text = Zitiere diese Nachricht und schreibe deine Antwort.
how-quote-key = Zitiere diese Nachricht und sende { $what }, etwa { $example }.
how-bare-text = Sende den Code und deine Antwort: „{ $code } deine Antwort“.
how-bare-key = Sende { $what }, etwa { $example }. Bei mehreren offenen Fragen: „{ $code } { $example }“.
how-own-words = In eigenen Worten: „{ $lead }answer: …“.
how-back = Zurück: „{ $lead }back“.
how-decline = Ablehnen: „{ $lead }dismiss“.
a-number = eine Zahl
a-letter = einen Buchstaben
numbers = eine oder mehrere Zahlen
letters = einen oder mehrere Buchstaben
some-text = deine Antwort

## Outcomes

moved-on = Weiter in der nächsten Nachricht.
answered = Beantwortet von { $names }.
defaulted = Keine Antwort in der Frist, daher gilt die Vorgabe.
expired = Ohne Antwort abgelaufen.
expired-unread = Abgelaufen. Die Bridge konnte nicht alle Chats lesen und hat vielleicht eine Antwort verpasst.
expired-offline = Abgelaufen. Die Bridge war zum Fristende offline, daher gilt die Vorgabe nicht.
expired-refused = Ohne Antwort abgelaufen. Jemand hat geschrieben, aber es zählte nicht als Antwort.
defaulted-short-of-quorum = Keine Einigung in der Frist, daher gilt die Vorgabe.
expired-short-of-quorum = Mit zu wenigen Stimmen abgelaufen.
dismissed = Abgelehnt von { $name }.
cancelled = Vom Agenten zurückgezogen.
superseded = Durch eine neuere Frage ersetzt.
undeliverable = Als unzustellbar geschlossen.
withheld = Geschlossen. Dieser Chat bekommt diese Frage nicht mehr.
collected = Der Agent hat die Antwort abgeholt.
late = Abgelaufen: Die Frist von { $code } ist vorbei.
late-expired = Abgelaufen: { $code } wurde nicht rechtzeitig beantwortet.
late-defaulted = Abgelaufen: { $code } wurde nicht rechtzeitig beantwortet, es gilt die Vorgabe.
late-answered = { $code } wurde schon von { $names } beantwortet: { $given }
late-closed = { $code } ist geschlossen. { $outcome }

## What a person is told about a press or a reply

note-saved = Notiz gespeichert. Wähle eine Option, um sie zu senden.
saved = Gespeichert. Drücke Fertig, um deine Antwort zu senden.
ticked = Bisher: { $given }. Drücke Fertig zum Senden.
nothing-ticked = Jetzt ist nichts ausgewählt.
note-joined-vote = Deine Notiz gehört jetzt zu deiner Stimme zu { $code }.
answer-sent = Deine Antwort auf { $code } ist angekommen: { $given }
card-sent = Noch ist nichts beantwortet. Die Karte von { $code } folgt gleich, bitte antworte dort.
for-others = { $code } ist für { $names }, daher ändert sich nichts.
voted = Deine Stimme zu { $code } zählt: { $count } von { $quorum } für { $option }. Du kannst sie bis zum Schluss ändern.
not-permitted = Du darfst { $code } nicht beantworten, daher ändert sich nichts. Ein Admin kann dein Konto eintragen: { $account }
unnamed = Über { $code } stimmen nur eingetragene Personen ab, daher ändert sich nichts. Ein Admin kann dein Konto zuordnen: { $account }
groups-unknown = Deine Gruppen ließen sich nicht prüfen, daher ändert sich an { $code } nichts. Bitte versuche es erneut.
wrong-card = Diese Schaltfläche gehört zu einer anderen Karte. Nichts wurde geändert.
withheld-refused = Dieser Chat bekommt { $code } nicht mehr, daher ändert sich nichts.
still-open = { $code } ist noch offen.
others-draft = { $name } beantwortet gerade { $code }. Um selbst zu antworten, drücke Neu beginnen oder sende „start over“.
stale = { $code } hat sich inzwischen geändert. Sieh noch einmal hin und versuche es erneut.
early = Das wurde gesendet, bevor die aktuelle Frage von { $code } erschien, und zählt nicht. Bitte lies die Frage und antworte erneut.
note-or-answer = Das kann eine Notiz oder eine Antwort sein. Antworte für eine Notiz auf die Aufforderung, oder beginne mit „answer:“.
not-taken = Nicht für { $code } übernommen. { $why }
under-nudge = Unter einer Erinnerung zählt nur ein Kürzel, eine Bezeichnung oder Text nach „answer:“.
only-text = Nur Text kann gelesen werden.
with-attachment = Nur Text kann gelesen werden, und das kam mit etwas anderem. Sende deine Antwort als reinen Text.
with-quotation = Die zitierte Stelle wird nicht weitergegeben. Antworte auf die ganze Karte und schreibe alles in deinen Text.
split = Das ist vielleicht nur ein Stück eines langen Texts. Warte ein paar Sekunden und sende dann eine Nachricht mit höchstens { $limit } Zeichen.
edited = Bearbeitungen werden nicht gelesen. Sende deine Antwort als neue Nachricht.
edit-ignored = Eine Nachricht zu bearbeiten ändert nichts.
forwarded = Es zählt nur, was du selbst schreibst, keine Weiterleitung und keine Nachricht über einen anderen Bot.
anonymous = Das wurde anonym gesendet, daher weiß die Bridge nicht, wer du bist. Drücke eine Schaltfläche oder antworte als du selbst.
hidden = Dieser Bot sieht den Text einer Antwort nur mit Ping. Antworte erneut mit eingeschaltetem @-Ping, oder bitte einen Admin, den Message Content Intent einzuschalten.
hidden-role = Das erwähnt die Rolle des Bots, daher sieht der Bot den Text nicht. Bitte noch einmal senden und den Bot selbst wählen, der mit APP markiert ist.
a-question = Das sieht nach einer Frage aus. Der Agent sieht sie nicht und wartet weiter.
a-mention = Das beginnt mit einer Erwähnung, aber hier liest niemand sonst mit.
not-yes-or-no = Das wählt keine Option eindeutig.
thread-key-or-mark = Sende in diesem Thread ein Kürzel oder eine Bezeichnung, oder beginne eigene Worte mit „answer:“.
thread-key = In diesem Thread zählt nur ein Kürzel oder eine Bezeichnung.
thread-mark = Beginne deine Antwort in diesem Thread mit „answer:“.
replies-off = Getippte Antworten sind hier ausgeschaltet. Nutze die Schaltflächen der Karte oder den Posteingang.
mixed-codes = Um mehrere Fragen auf einmal zu beantworten, sende nur je eine Zeile pro offener Frage, mit ihrem Code am Anfang.
not-here = In diesem Chat lässt sich keine Frage mit diesem Code beantworten. Prüfe den Code oder antworte auf ihrer Karte.
option-takes-no-note = „{ $option }“ nimmt keine Notiz, weil der Agent sie nicht bekäme.
takes-no-note = Diese Frage nimmt keine Notiz, weil der Agent sie nicht bekäme.
drop-note = Wähle eine andere Option, oder Neu beginnen, um die Notiz zu löschen.
no-such-key = Keine Option hat dieses Kürzel.
as-text = Um es als Text zu senden, beginne mit „answer:“.
ambiguous = Das kann zwei Optionen meinen. Sende das Kürzel mit seiner Bezeichnung, wie auf der Karte.
note-alone = Eine Notiz folgt auf die Wahl, etwa „1 note: …“.
no-draft = Es gibt keinen Entwurf zu löschen.
choose-one-or-more = Wähle mindestens eine Option.
empty = Das ist leer.
no-such-option = Diese Option gibt es nicht.
only-one = Es kann nur eine Option gewählt werden.
no-free-text = Diese Frage erlaubt keinen freien Text.
text-too-long = Höchstens { $limit } Zeichen.
note-too-long = Die Notiz darf höchstens { $limit } Zeichen haben.
send-text = Tippe deine Antwort.
send-only = Sende { $key }.
send-several = Sende eine oder mehrere von { $first } bis { $last }.
send-one = Sende eine von { $first } bis { $last }.
no-answer-taken = Das wurde nicht als Antwort übernommen.
which-by-quote = Antworte auf die Karte oder beginne mit ihrem Code, etwa „{ $code } { $example }“. Hier offen:
which-by-thread = Antworte im Thread der Karte oder beginne mit ihrem Code, etwa „{ $code } { $example }“. Hier offen:
and-more = …und weitere.
unknown-ask = Die Bridge kennt diese Frage nicht mehr. Nichts wurde gespeichert.
not-recorded = Das wurde nicht gespeichert, weil die Bridge gerade nicht speichern kann. Bitte versuche es erneut.
foreign-button = Diese Schaltfläche gehört nicht zu dieser Bridge.
form-not-opened = Das Eingabefeld ließ sich nicht öffnen. Bitte drücke die Schaltfläche erneut.
missed-presses = Die Bridge war eine Weile weg und hat vielleicht Klicks verpasst. Ist eine Karte oben noch offen, beantworte sie bitte erneut.
send-again = Das kam an, während eine Frage gesendet wurde, und zählt nicht. War es deine Antwort, sende sie bitte erneut.

## Commands

pairing-taken = Kopplungscode erhalten. Die Einrichtung geht im Terminal weiter.
pairing-refused = Dieser Code ist falsch, verbraucht oder abgelaufen. Prüfe ihn oder hole einen neuen mit: askbridge pair
whoami = Dein Konto ist { $account }. Dies ist Chat { $chat }.
whoami-in-thread = Dein Konto ist { $account }. Dies ist Chat { $chat }, Thread { $thread }.
help-answering = Drücke eine Schaltfläche, antworte auf die Karte oder beginne mit ihrem Code: „K7F 2“. Sende ein Kürzel oder eine Bezeichnung, oder mehrere: „1,3“.
help-words = Eigene Worte: „answer: …“. Mit Notiz: „2 note: …“. Außerdem „back“ (zurück), „start over“ (neu beginnen) und „dismiss“ (ablehnen).
help-commands = „pending“ zeigt, was auf dich wartet, „whoami“ nennt deine Konto-ID, und „inbox“ meldet dich im Direktchat beim Web-Posteingang an.
pending = Das wartet auf dich:
pending-none = Nichts wartet auf dich.
pending-here = Das wartet in diesem Chat auf dich:
pending-none-here = In diesem Chat wartet nichts auf dich. Frage im Direktchat nach dem Rest.
pending-how = Beginne zum Antworten mit dem Code, etwa „{ $code } { $example }“.
menu-pending = Zeigen, was auf dich wartet
menu-inbox = Beim Web-Posteingang anmelden
menu-whoami = Deine Konto-ID und die des Chats zeigen
menu-help = Erklären, wie man antwortet
inbox-link-follows = Dein Anmeldelink folgt gleich.
inbox-link = Dieser Link meldet dich beim Posteingang an. Er gilt einmal, { $minutes } Minuten lang:
inbox-only-direct = Ein Anmeldelink ist nur für dich. Sende „inbox“ daher im Direktchat an den Bot.
inbox-unknown = Der Posteingang ist für eingetragene Personen. Ein Admin kann dein Konto zuordnen: { $account }
inbox-untrusted = Hier wird kein Anmeldelink gesendet, weil dieses Relay nicht als vertrauenswürdig markiert ist. Sende „inbox“ in einer anderen Chat-App, oder führe aus: askbridge login
