## Cards

heading = { $agent } asks
question-of = question { $number } of { $count }
part-of = part { $number } of { $count }
question-part-of = question { $question }, part { $number } of { $count }
file-of = file { $number } of { $count }
files-missing = Attached files that cannot be shown here: { $count }. They are in the inbox.
source = From { $source }
addressed = For { $names }
recommended = (recommended)
preview-of = Preview of { $option }
text-is-above = The whole question and its options are in the messages above.
more-is-above = More is in the messages above.
answering = { $name } is answering.
so-far = So far: { $given }
earlier-answer = Question { $number }: { $given }
note = Note: { $note }
reason = Reason: { $reason }
dissent = { $name } chose otherwise: { $given }
quorum = { $quorum } people must choose the same option. Dismissing is a veto.
tally = Votes for { $option }: { $count } of { $quorum } ({ $names })
no-deadline = No deadline.
deadline = Answer by { $time }.
deadline-or-default = Answer by { $time }, or option { $keys } is taken by default.
reminder = Reminder { $number }: { $code } is waiting for an answer.
escalation = Escalation { $number }: more people may now answer { $code }.

## Controls and forms

other = Other…
add-note = Note…
done = Done
back = Back
start-over = Start over
dismiss = Dismiss
your-answer = Your answer
your-note = Your note
form-title = { $label } for { $code }
prompt-answer = { $name }, reply to this message with your answer for { $code }.
prompt-note = { $name }, reply to this message with your note for { $code }.

## How to answer. The words that people type (answer:, note:, back, dismiss, start over) stay English.

how-multi = Choose any that apply, then press Done.
how-other = Press Other… to type your answer.
how-unread = Replies here are not read. To answer, run: askbridge answer { $code }
how-quote-text = Quote this message and reply with your answer.
how-quote-key = Quote this message and reply with { $what }, such as { $example }.
how-bare-text = Reply with the code and your answer: “{ $code } your answer”.
how-bare-key = Reply with { $what }, such as { $example }. If several asks are open: “{ $code } { $example }”.
how-own-words = In your own words: “{ $lead }answer: …”.
how-back = To go back: “{ $lead }back”.
how-decline = To decline: “{ $lead }dismiss”.
a-number = a number
a-letter = a letter
numbers = one or more numbers
letters = one or more letters
some-text = your answer

## Outcomes

moved-on = Moved on to the next message.
answered = Answered by { $names }.
defaulted = No reply in time, so the default was taken.
expired = Expired with no reply.
expired-unread = Expired. The bridge could not read every chat, so it may have missed a reply.
expired-offline = Expired. The bridge was offline at the deadline, so the default was not taken.
expired-refused = Expired with no answer. Someone replied, but it did not count as one.
defaulted-short-of-quorum = No agreement in time, so the default was taken.
expired-short-of-quorum = Expired with too few votes.
dismissed = Dismissed by { $name }.
cancelled = Cancelled by the agent.
superseded = Superseded by a newer ask.
undeliverable = Closed as undeliverable.
withheld = Closed. This chat no longer gets this ask.
collected = The agent has collected it.
late = Expired: the deadline of { $code } has passed.
late-expired = Expired: { $code } got no reply in time.
late-defaulted = Expired: { $code } got no reply in time and took its default.
late-answered = { $code } was already answered by { $names }: { $given }
late-closed = { $code } is closed. { $outcome }

## What a person is told about a press or a reply

note-saved = Note saved. Now choose an option to send it.
saved = Saved. Press Done to send your answer.
ticked = So far: { $given }. Press Done to send it.
nothing-ticked = Nothing is ticked now.
note-joined-vote = Your note is now part of your vote on { $code }.
answer-sent = Your answer to { $code } is in: { $given }
card-sent = Nothing was answered yet. The card of { $code } follows, so please answer on it.
for-others = { $code } is for { $names }, so nothing changed.
voted = Your vote on { $code } is in: { $count } of { $quorum } for { $option }. You can change it until it closes.
not-permitted = You are not a responder for { $code }, so nothing changed. An admin can add your account: { $account }
unnamed = Only named people can vote on { $code }, so nothing changed. An admin can add your account to a person: { $account }
groups-unknown = Your groups could not be checked, so nothing changed for { $code }. Please try again.
wrong-card = That control belongs to another card. Nothing changed.
withheld-refused = This chat no longer gets { $code }, so nothing changed.
still-open = { $code } is still open.
others-draft = { $name } is answering { $code }. To answer it yourself, choose or send “Start over”.
stale = { $code } has changed since then. Look at it again, and retry.
early = That was sent before the current question of { $code } appeared, so it was not taken. Please read the question and reply again.
note-or-answer = That could be a note or an answer. Reply to the prompt to give a note, or start with “answer:”.
not-taken = Not taken for { $code }. { $why }
under-nudge = Under a reminder, only a key, a label, or text after “answer:” counts.
only-text = Only text can be read.
with-attachment = Only text can be read, and that came with something else. Send your answer as text alone.
with-quotation = The part that you quoted is not passed on. Reply to the whole card, and put what you mean in your text.
split = That may be only a piece of a long text. Wait a few seconds, then send one message of up to { $limit } characters.
edited = Edits are not read. Send your answer as a new message.
edit-ignored = Editing a message changes nothing.
forwarded = Only what you write yourself counts, not a forward or a message through another bot.
anonymous = That was sent anonymously, so the bridge cannot tell who you are. Press a button, or reply as yourself.
hidden = This bot sees the text of a reply only if it is pinged. Reply again with the @ ping on, or ask an admin to turn on its Message Content Intent.
hidden-role = That mentions the bot's role, so the bot cannot see its text. Send it again, and pick the bot itself, which is marked APP.
a-question = That looks like a question. The agent does not see it, and still waits.
a-mention = That starts with a mention, but nobody else reads it here.
not-yes-or-no = That does not clearly choose an option.
thread-key-or-mark = In this thread, send a key or a label, or start your own words with “answer:”.
thread-key = In this thread, only a key or a label answers.
thread-mark = In this thread, start your answer with “answer:”.
replies-off = Typed replies are turned off here. Use the card's buttons or the inbox.
mixed-codes = To answer several asks at once, send only one line for each open ask, starting with its code.
not-here = No ask with that code can be answered in this chat. Check the code, or answer on its card.
option-takes-no-note = “{ $option }” takes no note, because the agent would not get it.
takes-no-note = This question takes no note, because the agent would not get it.
drop-note = Choose another option, or Start over to drop the note.
no-such-key = No option has that key.
as-text = To give it as text, start with “answer:”.
ambiguous = That could mean two options. Send a key with its label, as the card lists them.
note-alone = A note goes after a choice, as in “1 note: …”.
no-draft = There is no draft to clear.
choose-one-or-more = Choose at least one option.
empty = That is empty.
no-such-option = There is no such option.
only-one = Only one option can be chosen.
no-free-text = This question takes no free text.
text-too-long = Keep it to { $limit } characters.
note-too-long = Keep the note to { $limit } characters.
send-text = Type your answer.
send-only = Send { $key }.
send-several = Send one or more of { $first } to { $last }.
send-one = Send one of { $first } to { $last }.
no-answer-taken = That was not taken as an answer.
which-by-quote = To answer, reply to the card or start with its code, as in “{ $code } { $example }”. Open here:
which-by-thread = To answer, reply in the card's thread or start with its code, as in “{ $code } { $example }”. Open here:
and-more = …and more.
unknown-ask = This ask is no longer known to the bridge. Nothing was recorded.
not-recorded = That was not recorded, because the bridge cannot save right now. Please try again.
foreign-button = This button is not one of this bridge's.
form-not-opened = The box could not be opened. Please press the button again.
missed-presses = The bridge was away for a while, and may have missed presses. If a card above is still open, please answer it again.
send-again = That arrived while a question was being posted, and was not taken. If it was your answer, please send it again.

## Commands

pairing-taken = Got the pairing code. Set-up goes on at the terminal.
pairing-refused = That pairing code is wrong, used or expired. Check it, or get a new one with: askbridge pair
whoami = Your account is { $account }. This is chat { $chat }.
whoami-in-thread = Your account is { $account }. This is chat { $chat }, thread { $thread }.
help-answering = To answer a card, press a button, reply to it, or start with its code: “K7F 2”. Send a key or a label, or several: “1,3”.
help-words = Own words: “answer: …”. With a note: “2 note: …”. Also “back”, “start over” and “dismiss”.
help-commands = “pending” lists what waits on you, “whoami” gives your account id, and “inbox”, in a direct chat, signs you in to the web inbox.
pending = Waiting on you:
pending-none = Nothing is waiting on you.
pending-here = Waiting on you in this chat:
pending-none-here = Nothing in this chat is waiting on you. Ask in a direct chat to see the rest.
pending-how = To answer, start with the code, as in “{ $code } { $example }”.
menu-pending = List what waits on you
menu-inbox = Sign in to the web inbox
menu-whoami = Show your account id and this chat's
menu-help = Explain how to answer
inbox-link-follows = Your sign-in link follows.
inbox-link = This link signs you in to the inbox. It works once, within { $minutes } minutes:
inbox-only-direct = A sign-in link is for you alone, so send “inbox” to the bot in a direct chat.
inbox-unknown = The inbox is for named people. An admin can add your account to a person: { $account }
inbox-untrusted = No sign-in link is sent here, because this relay is not marked as trusted. Send “inbox” in another chat app, or run: askbridge login
