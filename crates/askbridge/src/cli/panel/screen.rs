//! Drawing on standard error: text that stays, and below it lines that are drawn again.

use std::io::{self, Write};
use std::time::Duration;

use askbridge_channel::fit::shorten;
use askbridge_core::text::{one_line, visible};
use askbridge_core::{Style, Text};
use crossterm::cursor::{MoveToColumn, MoveUp};
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::{Print, PrintStyledContent, Stylize};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{execute, queue};
use unicode_width::UnicodeWidthStr;

const PROMPT: &str = "> ";

pub struct Line(pub Look, pub String);

pub enum Look {
    Normal,
    Chosen,
    Faint,
    Warning,
}

/// The terminal in raw mode, until this is dropped.
pub struct Screen {
    /// How many lines above the cursor are to be drawn again.
    drawn: u16,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self { drawn: 0 };
        // What was typed before the question appeared is no answer to it.
        while event::poll(Duration::ZERO)? {
            event::read()?;
        }
        execute!(io::stderr(), EnableBracketedPaste)?;
        Ok(screen)
    }

    pub fn width(&self) -> usize {
        size().0
    }

    pub fn height(&self) -> usize {
        size().1
    }

    pub fn keep(&mut self, text: &Text) -> io::Result<()> {
        let mut out = self.erase()?;
        for span in &text.spans {
            let content = visible(&span.text).replace('\n', "\r\n");
            let styled = match span.style {
                Style::Bold => content.bold(),
                Style::Italic => content.italic(),
                Style::Strike => content.crossed_out(),
                Style::Code | Style::Pre => content.cyan(),
                _ => content.stylize(),
            };
            queue!(out, PrintStyledContent(styled))?;
        }
        queue!(out, Print("\r\n"))?;
        io::stderr().write_all(&out)
    }

    /// No line may wrap, or the count of lines to erase would be wrong.
    pub fn draw(&mut self, lines: &[Line], input: &str) -> io::Result<()> {
        let width = self.width().saturating_sub(1);
        let mut out = self.erase()?;
        for Line(look, text) in lines {
            let text = shorten(text, width, columns);
            let styled = match look {
                Look::Normal => text.stylize(),
                Look::Chosen => text.cyan().bold(),
                Look::Faint => text.dim(),
                Look::Warning => text.yellow(),
            };
            queue!(out, PrintStyledContent(styled), Print("\r\n"))?;
            self.drawn += 1;
        }
        let input = one_line(input);
        let mut tail = input.char_indices().rev().map(|(at, _)| &input[at..]);
        let tail = tail
            .by_ref()
            .take_while(|tail| columns(tail) + PROMPT.len() <= width)
            .last();
        queue!(out, Print(PROMPT), Print(tail.unwrap_or_default()))?;
        io::stderr().write_all(&out)
    }

    /// Starts a frame by erasing the last one.
    fn erase(&mut self) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        if self.drawn > 0 {
            queue!(out, MoveUp(std::mem::take(&mut self.drawn)))?;
        }
        queue!(out, MoveToColumn(0), Clear(ClearType::FromCursorDown))?;
        Ok(out)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        drop(self.erase().and_then(|out| io::stderr().write_all(&out)));
        drop(execute!(io::stderr(), DisableBracketedPaste));
        drop(terminal::disable_raw_mode());
    }
}

pub fn columns(text: &str) -> usize {
    text.width()
}

/// A terminal that gives no size is taken to have the classic one.
fn size() -> (usize, usize) {
    let size = terminal::window_size()
        .ok()
        .filter(|size| size.columns > 0 && size.rows > 0);
    size.map_or((80, 24), |size| (size.columns.into(), size.rows.into()))
}
