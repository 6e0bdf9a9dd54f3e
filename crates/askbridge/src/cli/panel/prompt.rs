//! One question of the panel: what keys do to it, and how it looks.

use askbridge_core::present::shown_label;
use askbridge_core::reply::Rules;
use askbridge_core::text::one_line;
use askbridge_core::{Answer, Question};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::LeftPanel;
use super::screen::{Line, LineStyle, wrap};
use crate::cli::answer::{self, TypedReply};
use crate::client::Failure;

pub struct Prompt<'a> {
    question: &'a Question,
    rules: Rules,
    /// The cursor is on no option at first, so that a stray Enter chooses nothing.
    cursor: Option<usize>,
    ticked: Answer,
    input: String,
    hint: Option<String>,
}

impl<'a> Prompt<'a> {
    pub fn new(question: &'a Question, rules: Rules) -> Self {
        Self {
            question,
            rules,
            cursor: None,
            ticked: Answer::default(),
            input: String::new(),
            hint: None,
        }
    }

    pub fn input(&self) -> &str {
        &self.input
    }

    /// Says what became of the input as a comment. `sent` holds whether the agent reads comments.
    pub fn commented(&mut self, sent: Result<bool, Failure>) {
        let reader = match sent {
            Ok(true) => "",
            Ok(false) => ", which this agent may not see",
            Err(failure) => {
                self.hint = Some(format!("The comment was not sent: {failure}"));
                return;
            }
        };
        self.input.clear();
        self.hint = Some(format!(
            "Sent as a comment{reader}. To give such text as the answer, start with “answer:”."
        ));
    }

    /// Handles one event. Returns `None` until the person has finished with this question.
    pub fn handle(&mut self, event: Event) -> Option<Result<TypedReply, LeftPanel>> {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Press => self.press(key),
            Event::Paste(text) => {
                self.input
                    .push_str(&text.replace("\r\n", "\n").replace('\r', "\n"));
                None
            }
            _ => None,
        }
    }

    fn press(&mut self, key: KeyEvent) -> Option<Result<TypedReply, LeftPanel>> {
        let count = self.question.options.len();
        self.hint = None;
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c'), true) => return Some(Err(LeftPanel::Interrupted)),
            (KeyCode::Char('d'), true) | (KeyCode::Esc, _) => {
                return Some(Err(LeftPanel::ForLater));
            }
            (KeyCode::Char('j'), true) | (KeyCode::Enter, _) => {
                return self
                    .enter()
                    .map_err(|hint| self.hint = Some(hint))
                    .ok()
                    .map(Ok);
            }
            (KeyCode::Char('u'), true) => self.input.clear(),
            (KeyCode::Char('h'), true) | (KeyCode::Backspace, _) => drop(self.input.pop()),
            (KeyCode::Tab, _)
                if self.input.is_empty()
                    && let Some(proposal) = &self.question.proposal =>
            {
                self.input = format!("answer: {proposal}");
            }
            (KeyCode::Down | KeyCode::Tab, _) if count > 0 => {
                self.cursor = Some(self.cursor.map_or(0, |at| (at + 1) % count));
            }
            (KeyCode::Up | KeyCode::BackTab, _) if count > 0 => {
                self.cursor = Some((self.cursor.unwrap_or(0) + count - 1) % count);
            }
            (KeyCode::Char(' '), _) if self.input.is_empty() => {
                if let Some(at) = self.cursor.filter(|_| self.question.multi_select) {
                    self.ticked.select(at, !self.ticked.selected.contains(&at));
                }
            }
            (KeyCode::Char(c), false) => self.input.push(c),
            _ => {}
        }
        None
    }

    fn enter(&self) -> Result<TypedReply, String> {
        if self.input.trim().is_empty() {
            let mut answer = self.ticked.clone();
            answer
                .selected
                .extend(self.cursor.filter(|_| !self.question.multi_select));
            return answer::checked(self.question, answer);
        }
        match answer::read(self.question, &self.input, self.rules)? {
            TypedReply::Answer(mut answer) => {
                for option in &self.ticked.selected {
                    answer.select(*option, true);
                }
                answer::checked(self.question, answer)
            }
            word => Ok(word),
        }
    }

    /// Returns the lines to draw: as many options around the cursor as `height` allows, and then
    /// the help.
    pub fn lines(&self, width: usize, height: usize, time_left: &str) -> Vec<Line> {
        let question = self.question;
        let mut help = self.help(width, time_left);
        help.truncate(height.saturating_sub(3));
        let room = height.saturating_sub(help.len() + 3).max(1);
        let first = (self.cursor.unwrap_or(0) + 1).saturating_sub(room);
        let options = question
            .keys()
            .into_iter()
            .zip(&question.options)
            .enumerate();
        let option_lines = options
            .skip(first)
            .take(room)
            .map(|(index, (key, option))| {
                let is_here = self.cursor == Some(index) && self.input.is_empty();
                let tick = match (question.multi_select, self.ticked.selected.contains(&index)) {
                    (false, _) => "",
                    (true, false) => "[ ] ",
                    (true, true) => "[x] ",
                };
                let (mark, style) = if is_here {
                    ('❯', LineStyle::Chosen)
                } else {
                    (' ', LineStyle::Normal)
                };
                let star = if option.recommended { " ★" } else { "" };
                Line(
                    style,
                    format!("{mark} {tick}{key}. {}{star}", shown_label(&option.label)),
                )
            });
        let mut lines: Vec<Line> = option_lines.collect();
        if question.options.len() > first + room {
            lines.push(Line(LineStyle::Faint, "  ↓ more".to_owned()));
        }
        lines.extend(help);
        lines
    }

    fn help(&self, width: usize, time_left: &str) -> Vec<Line> {
        let question = self.question;
        let how = match (question.options.is_empty(), question.multi_select) {
            _ if question.proposal.is_some() => "Type “accept”, or press Tab to edit, then Enter",
            (true, _) => "Type your answer, then Enter",
            (_, true) => "Type keys, or use ↑↓ and Space, then Enter",
            _ if question.allow_other => "Type a key or your own words, or use ↑↓, then Enter",
            _ => "Type a key, or use ↑↓, then Enter",
        };
        let back = if self.rules.has_steps {
            "“back” goes back · "
        } else {
            ""
        };
        let first = match &self.hint {
            Some(hint) => (LineStyle::Warning, one_line(hint)),
            None => (LineStyle::Faint, format!("{how} · {time_left}")),
        };
        let second = (
            LineStyle::Faint,
            format!("{back}“dismiss” declines · Esc leaves it open"),
        );
        let mut lines = Vec::new();
        for (style, text) in [first, second] {
            let wrapped = wrap(&text, width, &mut 0);
            lines.extend(
                wrapped
                    .lines()
                    .map(|line| Line(style, line.trim_end().to_owned())),
            );
        }
        lines
    }
}
