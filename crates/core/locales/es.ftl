## Cards

heading = { $agent } pregunta
question-of = pregunta { $number } de { $count }
part-of = parte { $number } de { $count }
question-part-of = pregunta { $question }, parte { $number } de { $count }
file-of = archivo { $number } de { $count }
files-missing = Archivos adjuntos que no se pueden mostrar aquí: { $count }. Están en la bandeja.
source = De { $source }
addressed = Para { $names }
recommended = (recomendada)
preview-of = Vista previa de { $option }
text-is-above = La pregunta completa y sus opciones están en los mensajes anteriores.
more-is-above = Hay más en los mensajes anteriores.
answering = { $name } está respondiendo.
so-far = Hasta ahora: { $given }
earlier-answer = Pregunta { $number }: { $given }
note = Nota: { $note }
reason = Motivo: { $reason }
dissent = { $name } eligió otra opción: { $given }
quorum = { $quorum } personas deben elegir la misma opción. Descartar es un veto.
tally = Votos por { $option }: { $count } de { $quorum } ({ $names })
no-deadline = Sin plazo.
deadline = Responde antes de { $time }.
deadline-or-default = Responde antes de { $time } o se tomará la opción { $keys }.
reminder = Recordatorio { $number }: { $code } espera una respuesta.
escalation = Escalada { $number }: ahora más personas pueden responder { $code }.

## Controls and forms

other = Otra…
add-note = Nota…
done = Listo
back = Atrás
start-over = Empezar de nuevo
dismiss = Descartar
your-answer = Tu respuesta
your-note = Tu nota
form-title = { $label } a { $code }
prompt-answer = { $name }, responde a este mensaje con tu respuesta a { $code }.
prompt-note = { $name }, responde a este mensaje con tu nota para { $code }.

## How to answer. The words that people type (answer:, note:, back, dismiss, start over) stay English.

how-multi = Elige las que correspondan y pulsa Listo.
how-other = Pulsa Otra… para escribir tu respuesta.
how-unread = Aquí no se leen respuestas. Para responder, ejecuta: askbridge answer { $code }
how-quote-text = Cita este mensaje y escribe tu respuesta.
how-quote-key = Cita este mensaje y responde con { $what }, como { $example }.
how-bare-text = Responde con el código y tu respuesta: “{ $code } tu respuesta”.
how-bare-key = Responde con { $what }, como { $example }. Si hay varias abiertas: “{ $code } { $example }”.
how-own-words = Con tus palabras: “{ $lead }answer: …”.
how-back = Para volver: “{ $lead }back”.
how-decline = Para descartar: “{ $lead }dismiss”.
a-number = un número
a-letter = una letra
numbers = uno o más números
letters = una o más letras
some-text = tu respuesta

## Outcomes

moved-on = Continúa en el siguiente mensaje.
answered = Respondida por { $names }.
defaulted = No hubo respuesta a tiempo y se tomó la opción por defecto.
expired = Caducó sin respuesta.
expired-unread = Caducó. El puente no pudo leer todos los chats y puede haberse perdido una respuesta.
expired-offline = Caducó. El puente estaba sin conexión al vencer el plazo, así que no se aplicó la opción predeterminada.
expired-refused = Caducó sin respuesta. Alguien escribió, pero no contó como respuesta.
defaulted-short-of-quorum = No hubo acuerdo a tiempo y se tomó la opción por defecto.
expired-short-of-quorum = Caducó sin votos suficientes.
dismissed = Descartada por { $name }.
cancelled = Cancelada por el agente.
superseded = Sustituida por una pregunta más reciente.
undeliverable = Cerrada por no poder entregarse.
withheld = Cerrada. Este chat ya no recibe esta pregunta.
collected = El agente la ha recogido.
late = Caducada: el plazo de { $code } ha vencido.
late-expired = Caducada: { $code } no se respondió a tiempo.
late-defaulted = Caducada: { $code } no se respondió a tiempo y tomó su opción por defecto.
late-answered = { $code } ya fue respondida por { $names }: { $given }
late-closed = { $code } está cerrada. { $outcome }

## What a person is told about a press or a reply

note-saved = Nota guardada. Elige una opción para enviarla.
saved = Guardado. Pulsa Listo para enviar tu respuesta.
ticked = Hasta ahora: { $given }. Pulsa Listo para enviarlo.
nothing-ticked = Ahora no hay nada marcado.
note-joined-vote = Tu nota ya forma parte de tu voto en { $code }.
answer-sent = Tu respuesta a { $code } se ha registrado: { $given }
card-sent = Aún no se ha respondido nada. A continuación llega la tarjeta de { $code }; responde en ella.
for-others = { $code } es para { $names }, así que no ha cambiado nada.
voted = Tu voto en { $code } cuenta: { $count } de { $quorum } por { $option }. Puedes cambiarlo hasta que se cierre.
not-permitted = No puedes responder { $code }, así que nada cambió. Un administrador puede añadir tu cuenta: { $account }
unnamed = Solo las personas registradas votan en { $code }, así que nada cambió. Un administrador puede asignar tu cuenta a una persona: { $account }
groups-unknown = No se pudieron comprobar tus grupos, así que nada cambió en { $code }. Inténtalo de nuevo.
wrong-card = Ese botón es de otra tarjeta. Nada cambió.
withheld-refused = Este chat ya no recibe { $code }, así que no ha cambiado nada.
still-open = { $code } sigue abierta.
others-draft = { $name } está respondiendo { $code }. Para responder tú, pulsa Empezar de nuevo o envía “start over”.
stale = { $code } ha cambiado desde entonces. Mírala otra vez y vuelve a intentarlo.
early = Eso se envió antes de que apareciera la pregunta actual de { $code }, así que no se tomó. Lee la pregunta y responde de nuevo.
note-or-answer = Eso puede ser una nota o una respuesta. Responde al aviso para dar una nota, o empieza con “answer:”.
not-taken = No se tomó para { $code }. { $why }
under-nudge = Bajo un recordatorio solo cuenta una clave, una etiqueta o texto tras “answer:”.
only-text = Solo se puede leer texto.
with-attachment = Solo se puede leer texto, y eso llegó con algo más. Envía tu respuesta solo como texto.
with-quotation = La parte que citaste no se transmite. Responde a la tarjeta entera y pon en tu texto lo que quieres decir.
split = Eso puede ser solo un trozo de un texto largo. Espera unos segundos y envía un único mensaje de hasta { $limit } caracteres.
edited = Las ediciones no se leen. Envía tu respuesta como un mensaje nuevo.
edit-ignored = Editar un mensaje no cambia nada.
forwarded = Solo cuenta lo que escribes tú, no un reenvío ni un mensaje a través de otro bot.
anonymous = Eso se envió de forma anónima, así que el puente no sabe quién eres. Pulsa un botón o responde con tu propia cuenta.
hidden = Este bot solo ve el texto de una respuesta si se le menciona. Responde de nuevo con la mención @ activada, o pide a un admin que active su Message Content Intent.
hidden-role = Eso menciona el rol del bot, así que el bot no ve el texto. Envíalo de nuevo y elige el propio bot, que lleva la marca APP.
a-question = Eso parece una pregunta. El agente no la ve y sigue esperando.
a-mention = Eso empieza con una mención, pero aquí nadie más lo lee.
not-yes-or-no = Eso no elige claramente una opción.
thread-key-or-mark = En este hilo, envía una clave o una etiqueta, o empieza tu texto con «answer:».
thread-key = En este hilo solo responde una clave o una etiqueta.
thread-mark = En este hilo, empieza tu respuesta con «answer:».
replies-off = Aquí las respuestas escritas están desactivadas. Usa los botones de la tarjeta o la bandeja.
mixed-codes = Para responder varias preguntas a la vez, envía solo una línea por cada pregunta abierta, empezando por su código.
not-here = En este chat no se puede responder ninguna pregunta con ese código. Revisa el código o responde en su tarjeta.
option-takes-no-note = «{ $option }» no admite nota, porque el agente no la recibiría.
takes-no-note = Esta pregunta no admite nota, porque el agente no la recibiría.
drop-note = Elige otra opción, o Empezar de nuevo para quitar la nota.
no-such-key = Ninguna opción tiene esa clave.
as-text = Para darlo como texto, empieza con “answer:”.
ambiguous = Eso puede referirse a dos opciones. Envía la clave con su etiqueta, como en la tarjeta.
note-alone = La nota va después de la opción, como en “1 note: …”.
no-draft = No hay borrador que borrar.
choose-one-or-more = Elige al menos una opción.
empty = Eso está vacío.
no-such-option = Esa opción no existe.
only-one = Solo se puede elegir una opción.
no-free-text = Esta pregunta no admite texto libre.
text-too-long = No pases de { $limit } caracteres.
note-too-long = La nota no puede pasar de { $limit } caracteres.
send-text = Escribe tu respuesta.
send-only = Envía { $key }.
send-several = Envía una o más de { $first } a { $last }.
send-one = Envía una de { $first } a { $last }.
no-answer-taken = Eso no se tomó como respuesta.
which-by-quote = Responde a la tarjeta o empieza con su código, como en “{ $code } { $example }”. Abiertas aquí:
which-by-thread = Responde en el hilo de la tarjeta o empieza con su código, como en “{ $code } { $example }”. Abiertas aquí:
and-more = …y más.
unknown-ask = El puente ya no conoce esta pregunta. No se registró nada.
not-recorded = No se registró, porque el puente no puede guardar ahora. Inténtalo de nuevo.
foreign-button = Este botón no es de este puente.
form-not-opened = No se pudo abrir el cuadro. Pulsa el botón otra vez.
missed-presses = El puente estuvo ausente un rato y pudo perder pulsaciones. Si una tarjeta anterior sigue abierta, respóndela de nuevo.
send-again = Eso llegó mientras se publicaba una pregunta y no se tomó. Si era tu respuesta, envíala de nuevo.

## Commands

pairing-taken = Código de vinculación recibido. La configuración sigue en el terminal.
pairing-refused = Ese código es incorrecto, ya se usó o caducó. Revísalo u obtén otro con: askbridge pair
whoami = Tu cuenta es { $account }. Este es el chat { $chat }.
whoami-in-thread = Tu cuenta es { $account }. Este es el chat { $chat }, hilo { $thread }.
help-answering = Para responder una tarjeta, pulsa un botón, respóndele o empieza con su código: “K7F 2”. Envía una clave o una etiqueta, o varias: “1,3”.
help-words = Con tus palabras: “answer: …”. Con nota: “2 note: …”. También “back” (atrás), “start over” (empezar de nuevo) y “dismiss” (descartar).
help-commands = “pending” lista lo que espera tu respuesta, “whoami” da el id de tu cuenta e “inbox”, en un chat directo, abre la bandeja web.
pending = Esperan tu respuesta:
pending-none = Nada espera tu respuesta.
pending-here = Esperan tu respuesta en este chat:
pending-none-here = Nada en este chat espera tu respuesta. Pregunta en un chat directo para ver el resto.
pending-how = Para responder, empieza con el código, como en «{ $code } { $example }».
menu-pending = Ver lo que te espera
menu-inbox = Entrar en la bandeja web
menu-whoami = Mostrar el id de tu cuenta y el de este chat
menu-help = Explicar cómo responder
inbox-link-follows = Tu enlace de acceso llega a continuación.
inbox-link = Este enlace abre tu sesión en la bandeja. Sirve una vez, durante { $minutes } minutos:
inbox-only-direct = El enlace es solo para ti, así que envía “inbox” al bot en un chat directo.
inbox-unknown = La bandeja es para personas registradas. Un administrador puede asignar tu cuenta a una persona: { $account }
inbox-untrusted = Aquí no se envía un enlace de acceso, porque este relay no está marcado como de confianza. Envía “inbox” en otra aplicación de chat, o ejecuta: askbridge login
