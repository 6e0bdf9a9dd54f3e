## Cards

heading = { $agent } pergunta
question-of = pergunta { $number } de { $count }
part-of = parte { $number } de { $count }
question-part-of = pergunta { $question }, parte { $number } de { $count }
file-of = arquivo { $number } de { $count }
files-missing = Anexos que não podem ser mostrados aqui: { $count }. Estão na caixa de entrada.
source = De { $source }
addressed = Para { $names }
recommended = (recomendada)
preview-of = Prévia de { $option }
text-is-above = A pergunta completa e as opções estão nas mensagens acima.
more-is-above = Há mais nas mensagens acima.
answering = { $name } está respondendo.
so-far = Até agora: { $given }
earlier-answer = Pergunta { $number }: { $given }
note = Nota: { $note }
reason = Motivo: { $reason }
dissent = { $name } escolheu outra opção: { $given }
quorum = { $quorum } pessoas devem escolher a mesma opção. Dispensar é um veto.
tally = Votos em { $option }: { $count } de { $quorum } ({ $names })
no-deadline = Sem prazo.
deadline = Responda até { $time }.
deadline-or-default = Responda até { $time }, ou a opção { $keys } será usada.
reminder = Lembrete { $number }: { $code } aguarda uma resposta.
escalation = Escalada { $number }: agora mais pessoas podem responder { $code }.

## Controls and forms

other = Outra…
add-note = Nota…
done = Pronto
back = Voltar
start-over = Recomeçar
dismiss = Dispensar
your-answer = Sua resposta
your-note = Sua nota
form-title = { $label } a { $code }
prompt-answer = { $name }, responda a esta mensagem com sua resposta a { $code }.
prompt-note = { $name }, responda a esta mensagem com sua nota para { $code }.

## How to answer. The words that people type (answer:, note:, back, dismiss, start over) stay English.

how-multi = Escolha as que se aplicam e toque em Pronto.
how-other = Toque em Outra… para digitar sua resposta.
how-unread = Respostas aqui não são lidas. Para responder, execute: askbridge answer { $code }
how-quote-text = Cite esta mensagem e escreva sua resposta.
how-quote-key = Cite esta mensagem e responda com { $what }, como { $example }.
how-bare-text = Responda com o código e sua resposta: “{ $code } sua resposta”.
how-bare-key = Responda com { $what }, como { $example }. Se houver várias abertas: “{ $code } { $example }”.
how-own-words = Com suas palavras: “{ $lead }answer: …”.
how-back = Para voltar: “{ $lead }back”.
how-decline = Para dispensar: “{ $lead }dismiss”.
a-number = um número
a-letter = uma letra
numbers = um ou mais números
letters = uma ou mais letras
some-text = sua resposta

## Outcomes

moved-on = Continua na próxima mensagem.
answered = Respondida por { $names }.
defaulted = Sem resposta a tempo, a opção padrão foi usada.
expired = Expirou sem resposta.
expired-unread = Expirou. A ponte não conseguiu ler todas as conversas e pode ter perdido uma resposta.
expired-offline = Expirou. A ponte estava sem conexão no fim do prazo, por isso a opção padrão não foi aplicada.
expired-refused = Expirou sem resposta. Alguém escreveu, mas não contou como resposta.
defaulted-short-of-quorum = Sem acordo a tempo, a opção padrão foi usada.
expired-short-of-quorum = Expirou sem votos suficientes.
dismissed = Dispensada por { $name }.
cancelled = Cancelada pelo agente.
superseded = Substituída por uma pergunta mais recente.
undeliverable = Encerrada por não poder ser entregue.
withheld = Fechada. Esta conversa já não recebe esta pergunta.
collected = O agente já a recebeu.
late = Expirada: o prazo de { $code } terminou.
late-expired = Expirada: { $code } não foi respondida a tempo.
late-defaulted = Expirada: { $code } não foi respondida a tempo e usou a opção padrão.
late-answered = { $code } já foi respondida por { $names }: { $given }
late-closed = { $code } está encerrada. { $outcome }

## What a person is told about a press or a reply

note-saved = Nota salva. Escolha uma opção para enviá-la.
saved = Salvo. Toque em Pronto para enviar sua resposta.
ticked = Até agora: { $given }. Toque em Pronto para enviar.
nothing-ticked = Agora não há nada marcado.
note-joined-vote = Sua nota agora faz parte do seu voto em { $code }.
answer-sent = Sua resposta a { $code } foi registrada: { $given }
card-sent = Nada foi respondido ainda. O cartão de { $code } vem a seguir; responda nele.
for-others = { $code } é para { $names }, por isso nada mudou.
voted = Seu voto em { $code } foi registrado: { $count } de { $quorum } em { $option }. Você pode mudá-lo até o encerramento.
not-permitted = Você não pode responder { $code }, então nada mudou. Um administrador pode adicionar sua conta: { $account }
unnamed = Só pessoas cadastradas votam em { $code }, então nada mudou. Um administrador pode associar sua conta a uma pessoa: { $account }
groups-unknown = Não foi possível verificar seus grupos, então nada mudou em { $code }. Tente de novo.
wrong-card = Esse botão é de outro cartão. Nada mudou.
withheld-refused = Esta conversa já não recebe { $code }, por isso nada mudou.
still-open = { $code } ainda está aberta.
others-draft = { $name } está respondendo { $code }. Para responder você, toque em Recomeçar ou envie “start over”.
stale = { $code } mudou desde então. Veja de novo e tente outra vez.
early = Isso foi enviado antes de a pergunta atual de { $code } aparecer, então não foi aceito. Leia a pergunta e responda de novo.
note-or-answer = Isso pode ser uma nota ou uma resposta. Responda ao aviso para dar uma nota, ou comece com “answer:”.
not-taken = Não foi aceito para { $code }. { $why }
under-nudge = Sob um lembrete, só vale uma chave, um rótulo ou texto após “answer:”.
only-text = Só é possível ler texto.
with-attachment = Só é possível ler texto, e isso veio com outra coisa. Envie sua resposta apenas como texto.
with-quotation = O trecho que você citou não é repassado. Responda ao cartão inteiro e escreva no texto o que quer dizer.
split = Isso pode ser só um pedaço de um texto longo. Espere alguns segundos e envie uma única mensagem de até { $limit } caracteres.
edited = Edições não são lidas. Envie sua resposta como uma nova mensagem.
edit-ignored = Editar uma mensagem não muda nada.
forwarded = Só conta o que você mesmo escreve, não um encaminhamento nem uma mensagem por outro bot.
anonymous = Isso foi enviado de forma anônima, e a ponte não sabe quem você é. Toque em um botão ou responda com a sua própria conta.
hidden = Este bot só vê o texto de uma resposta se for mencionado. Responda de novo com a menção @ ligada, ou peça a um admin para ativar o Message Content Intent.
hidden-role = Isso menciona o cargo do bot, por isso o bot não vê o texto. Envie de novo e escolha o próprio bot, que tem a marca APP.
a-question = Isso parece uma pergunta. O agente não a vê e continua esperando.
a-mention = Isso começa com uma menção, mas ninguém mais lê aqui.
not-yes-or-no = Isso não escolhe claramente uma opção.
thread-key-or-mark = Neste tópico, envie uma chave ou um rótulo, ou comece seu texto com “answer:”.
thread-key = Neste tópico, só uma chave ou um rótulo responde.
thread-mark = Neste tópico, comece sua resposta com “answer:”.
replies-off = Respostas digitadas estão desativadas aqui. Use os botões do cartão ou a caixa de entrada.
mixed-codes = Para responder a várias perguntas de uma vez, envie só uma linha para cada pergunta aberta, começando pelo código.
not-here = Nenhuma pergunta com esse código pode ser respondida nesta conversa. Confira o código ou responda no cartão dela.
option-takes-no-note = “{ $option }” não aceita nota, porque o agente não a receberia.
takes-no-note = Esta pergunta não aceita nota, porque o agente não a receberia.
drop-note = Escolha outra opção, ou Recomeçar para tirar a nota.
no-such-key = Nenhuma opção tem essa chave.
as-text = Para enviar como texto, comece com “answer:”.
ambiguous = Isso pode indicar duas opções. Envie a chave com o rótulo, como no cartão.
note-alone = A nota vem depois da opção, como em “1 note: …”.
no-draft = Não há rascunho para apagar.
choose-one-or-more = Escolha pelo menos uma opção.
empty = Isso está vazio.
no-such-option = Essa opção não existe.
only-one = Só é possível escolher uma opção.
no-free-text = Esta pergunta não aceita texto livre.
text-too-long = Use no máximo { $limit } caracteres.
note-too-long = A nota pode ter no máximo { $limit } caracteres.
send-text = Digite sua resposta.
send-only = Envie { $key }.
send-several = Envie uma ou mais de { $first } a { $last }.
send-one = Envie uma de { $first } a { $last }.
no-answer-taken = Isso não foi aceito como resposta.
which-by-quote = Responda ao cartão ou comece com o código dele, como em “{ $code } { $example }”. Abertas aqui:
which-by-thread = Responda na conversa do cartão ou comece com o código dele, como em “{ $code } { $example }”. Abertas aqui:
and-more = …e mais.
unknown-ask = A ponte não conhece mais esta pergunta. Nada foi registrado.
not-recorded = Isso não foi registrado, porque a ponte não consegue salvar agora. Tente de novo.
foreign-button = Este botão não é desta ponte.
form-not-opened = Não foi possível abrir a caixa. Toque no botão de novo.
missed-presses = A ponte ficou fora por um tempo e pode ter perdido toques. Se um cartão acima ainda estiver aberto, responda de novo.
send-again = Isso chegou enquanto uma pergunta era publicada e não foi aceito. Se era sua resposta, envie de novo.

## Commands

pairing-taken = Código de pareamento recebido. A configuração continua no terminal.
pairing-refused = Esse código está errado, já foi usado ou expirou. Confira ou obtenha outro com: askbridge pair
whoami = Sua conta é { $account }. Este é o chat { $chat }.
whoami-in-thread = Sua conta é { $account }. Este é o chat { $chat }, conversa { $thread }.
help-answering = Para responder a um cartão, toque em um botão, responda a ele ou comece com o código: “K7F 2”. Envie uma chave ou um rótulo, ou vários: “1,3”.
help-words = Com suas palavras: “answer: …”. Com nota: “2 note: …”. Também “back” (voltar), “start over” (recomeçar) e “dismiss” (dispensar).
help-commands = “pending” lista o que aguarda você, “whoami” mostra o id da sua conta e “inbox”, em um chat direto, abre a caixa de entrada na web.
pending = Aguardando você:
pending-none = Nada aguarda você.
pending-here = Aguardando você neste chat:
pending-none-here = Nada neste chat aguarda você. Pergunte em um chat direto para ver o resto.
pending-how = Para responder, comece com o código, como em “{ $code } { $example }”.
menu-pending = Listar o que espera por você
menu-inbox = Entrar na caixa de entrada web
menu-whoami = Mostrar o id da sua conta e o desta conversa
menu-help = Explicar como responder
inbox-link-follows = Seu link de acesso vem a seguir.
inbox-link = Este link abre sua sessão na caixa de entrada. Vale uma vez, por { $minutes } minutos:
inbox-only-direct = O link é só para você, então envie “inbox” ao bot em um chat direto.
inbox-unknown = A caixa de entrada é para pessoas cadastradas. Um administrador pode associar sua conta a uma pessoa: { $account }
inbox-untrusted = Nenhum link de acesso é enviado aqui, porque este relay não está marcado como confiável. Envie “inbox” em outro aplicativo de chat, ou execute: askbridge login
