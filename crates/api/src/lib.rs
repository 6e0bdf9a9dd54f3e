//! The wire types of askbridge, and its tolerant input.

mod answer;
mod fields;
mod history;
mod problem;
mod question;
mod relay;
mod request;
mod view;

pub use answer::{read_answers, read_reason};
pub use history::{EntryView, HistoryView};
pub use problem::{Mistake, Problem};
pub use relay::{RelayReply, read_relay_reply};
pub use request::{parse_json, read_request};
pub use view::{
    AnswerView, AskList, AskView, DeliveryView, OptionView, QuestionView, ResponderView,
};
