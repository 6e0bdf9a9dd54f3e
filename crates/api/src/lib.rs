//! The wire types of askbridge, and the tolerant readers of its input.

mod answer;
mod answer_shapes;
mod attachments;
mod audit;
pub mod bodies;
mod conversation;
mod evidence;
mod fields;
mod format;
mod guards;
mod history;
mod notification;
mod options;
mod outcome;
mod problem;
mod question;
pub mod receipt;
mod relay;
mod request;
pub mod role;
mod sign_in;
mod surrogates;
mod terminal;
mod tool_results;
mod values;
mod view;

pub use answer::{GivenAnswer, read_answers, read_reason};
pub use answer_shapes::{is_dismissal, read_any_answers};
pub use attachments::check_file_name;
pub use audit::AuditFormat;
pub use conversation::{Author, CommentView, NewComment, read_assignees, read_comment};
pub use evidence::Evidence;
pub use fields::is_spelling_of;
pub use format::{Format, Formatted};
pub use history::{EntryView, HistoryView};
pub use notification::{NotificationView, notification_id, read_notification};
pub use outcome::{Doubt, NO_OPTION};
pub use problem::{Mistake, Problem};
pub use relay::{RelayReply, read_relay_reply};
pub use request::{is_key_of, parse_json, read_request};
pub use sign_in::SignInLink;
pub use surrogates::repair_surrogates;
pub use terminal::{Away, NewEffect, read_away, read_effect};
pub use tool_results::ToolResult;
pub use view::{
    AnswerView, AskList, AskView, AttachmentView, DeliveryView, FileView, OptionView, QuestionView,
    ResponderView, UploadView, VoteView,
};
