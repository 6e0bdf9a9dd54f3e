// What the bridge sends the page, as `src/inbox` writes it, and what the page keeps.

interface Ask {
  id: string;
  code: string;
  status: string;
  agent: string;
  binding: string;
  source: string | null;
  expires_at: string | null;
  resolved_at: string | null;
  can_answer: boolean;
  details: Prose | null;
  attachments: Attachment[];
  quorum: number;
  questions: Question[];
  defaults: string[];
  settled_by: string[];
  answered_here: boolean;
  answered_on: string | null;
  reason: string | null;
  expiry: string | null;
  dissent: { name: string; given: string[] }[];
  /** For each question, whether each of its options takes a note. */
  allows_note: boolean[][];
  timeline: Step[];
}

interface Question {
  id: string;
  header: string | null;
  text: string;
  linked_text: Prose;
  multi_select: boolean;
  allow_other: boolean;
  options: Choice[];
  given: string[];
}

interface Choice {
  key: string;
  value: string;
  label: string;
  description: Prose | null;
  recommended: boolean;
  preview: Prose | null;
  votes: { names: string[]; has_mine: boolean } | null;
}

interface Attachment {
  name: string;
  media_type: string;
  size: number;
}

interface Step {
  at: string;
  event: string;
  who: string | null;
  place: string | null;
  option: string | null;
}

type Prose = { style: string; text: string }[];

interface AskList {
  asks: Ask[];
  next_cursor: string | null;
}

interface Me {
  person: string;
  name: string;
  admin: boolean;
  agents: string[];
  bindings: string[];
}

interface Catalogue {
  language: string;
  messages: Record<string, string>;
}

interface Overview {
  days: { start: string; median_seconds: number | null; most_open: number }[];
  is_partial: boolean;
  connections: { name: string; receiving: boolean; error: string | null }[];
  bindings: { name: string; to: string[]; responders: string[]; quorum: number; escalates_to: string[]; agents: string[] }[];
  failures: { ask: string; code: string; delivery: number; place: string; error: string; can_retry: boolean; is_retrying: boolean }[];
}

/** What each of the page's GET routes gives, apart from one ask. */
interface Replies {
  "/inbox/start": Catalogue & { me: Me | null };
  "/inbox/asks": AskList;
  "/inbox/admin": Overview;
  [path: `/inbox/asks/${string}`]: Ask;
}

interface Draft {
  tab: number;
  answers: Answer[];
}

interface Answer {
  /** The indexes of the selected options. */
  selected: number[];
  text: string;
  notes: string;
}

/** What a card needs to know of the list that it is in. */
interface Page {
  person: string;
  isSteady(): boolean;
}

/** The value of each filter, by the name of its field. */
type Filter = Record<string, string>;

interface LiveEvents {
  /** An ask has changed. If `ask` is absent, the person may no longer see it. */
  change: { id: string; ask?: Ask; isNew?: boolean };
  synced: null;
  /** Whether the connection to the bridge is up. */
  connection: boolean;
}

/** An element's attributes. An `on…` key adds a listener, and false and null values are left out. */
type Attributes = Record<string, string | number | boolean | null | ((event: never) => unknown)>;

type Child = Node | string | number | false | null | undefined | Child[];
