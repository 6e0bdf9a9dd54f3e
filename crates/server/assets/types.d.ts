// What the bridge sends the page, as `src/inbox` writes it, and what the page keeps.

/** An ask as a list shows it. */
interface Row {
  id: string;
  code: string;
  status: string;
  kind: "question" | "permission" | "follow_up";
  agent: string;
  binding: string;
  context: string | null;
  source: string | null;
  /** The start of the first question. */
  title: string;
  expires_at: string | null;
  resolved_at: string | null;
  can_answer: boolean;
  has_voted: boolean;
  is_held: boolean;
  comment_count: number;
  /** The options that it can be answered with among many. Most kinds of ask have none. */
  bulk_options: { value: string; label: string }[];
  /** The start of the answer. */
  given: string;
  /** The names of those who answered, dismissed or cancelled it. */
  settled_by: string[];
}

interface Ask extends Row {
  details: Prose | null;
  attachments: Attachment[];
  quorum: number;
  questions: Question[];
  /** The labels that become the answer if the deadline passes. */
  defaults: string[];
  /** The final, default or held answers. */
  answers: Given[];
  votes: { name: string; is_mine: boolean; option: number; note: string | null }[];
  held: { name: string; is_mine: boolean; is_dismissal: boolean; until: string } | null;
  /** Whether an answer of this person's was held, and never took effect. */
  was_discarded: boolean;
  /** How and where the answer was given, if one person gave it. */
  via: string | null;
  answered_on: string | null;
  reason: string | null;
  expiry: string | null;
  /** What became of the outcome, if the agent has told. */
  effect: string | null;
  delayed_until: string | null;
  comments: Remark[];
  can_comment: boolean;
  allow_comments: boolean;
  allow_files: boolean;
  can_hand_over_to: { id: string; name: string }[];
  timeline: Step[];
}

interface Question {
  id: string;
  header: string | null;
  text: Prose;
  multi_select: boolean;
  allow_other: boolean;
  options: Choice[];
  /** The exact text to accept or correct, and that text with its hidden characters spelled out. */
  proposal: { text: string; shown: string } | null;
  value_type: "number" | "integer" | "date" | null;
  min: number | string | null;
  max: number | string | null;
}

interface Choice {
  key: string;
  /** The agent's exact label, to answer with. */
  value: string;
  label: string;
  description: Prose | null;
  recommended: boolean;
  allows_note: boolean;
  preview: Prose | null;
}

interface Given {
  selected: number[];
  text: string | null;
  notes: string | null;
  edited: boolean;
  attachments: Attachment[];
}

interface Attachment {
  name: string;
  media_type: string;
  size: number;
  /** A file of a held answer cannot be fetched yet. */
  url: string | null;
  is_masked: boolean;
}

/** A comment. The DOM has taken that name. */
interface Remark {
  name: string;
  is_agents: boolean;
  is_private: boolean;
  text: Prose;
  attachments: Attachment[];
  at: string;
}

interface Step {
  at: string;
  event: string;
  who: string | null;
  place: string | null;
  /** The label that was voted for, or those whom the ask went on to. */
  target: string | null;
  note: string | null;
  /** Why an attempt was refused, as a name, or why a delivery failed, in the adapter's words. */
  reason: string | null;
  /** How long the ask had been open when it was escalated. */
  after_seconds: number | null;
}

type Span = { style: string; text: string };
type Table = { style: "table"; alignments: string[]; rows: Span[][][] };
type Prose = (Span | Table)[];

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

/** An event of the stream. With `me`, its rows are all of the open asks, and otherwise those that changed. */
interface Update {
  me?: Me;
  rows: Row[];
}

interface FailedDelivery {
  ask: string;
  code: string;
  delivery: number;
  place: string;
  error: string;
  state: "failed" | "retrying" | "closed" | "unbound";
}

interface Overview {
  connections: { name: string; receiving: boolean; error: string | null; sending: boolean | null; send_error: string | null }[];
  bindings: { name: string; to: string[]; responders: string[]; quorum: number; escalates_to: string[]; agents: string[] }[];
  failures: FailedDelivery[];
}

interface Figures {
  days: { start: string; median_seconds: number | null; most_open: number }[];
  closed_failures: FailedDelivery[];
}

/** What each of the page's GET routes gives. */
interface Replies {
  "/inbox/start": Catalogue & { me: Me | null; limits: Limits };
  "/inbox/asks": { asks: Row[]; next_cursor: string | null };
  "/inbox/admin": Overview;
  "/inbox/figures": Figures;
  [path: `/inbox/asks/${string}`]: Ask;
}

interface Limits {
  text: number;
  note: number;
  comment: number;
  files: number;
  file_bytes: number;
}

/** What a person has entered for an ask, and not sent. */
interface Draft {
  step: number;
  /** Null until the person changes an answer. */
  answers: Answer[] | null;
  comment: { text: string; files: Upload[] };
  reason: string;
}

interface Answer {
  /** The indexes of the selected options. */
  selected: number[];
  text: string;
  notes: string;
  files: Upload[];
}

interface Upload {
  id: string;
  name: string;
}

/** The value of each filter, by the name of its parameter. */
type Filter = Record<string, string>;

/** A description of an element. */
interface VNode {
  tag: string;
  attributes: Attributes;
  children: (VNode | string)[];
}

/** An element's attributes. An `on…` key is a listener, and false and null values are left out. */
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;

type Child = VNode | string | number | false | null | undefined | Child[];
