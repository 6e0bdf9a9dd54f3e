//! Draws the panel on standard error. Text at the top stays, and the lines below it are redrawn.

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

pub struct Line(pub LineStyle, pub String);

#[derive(Clone, Copy)]
pub enum LineStyle {
    Normal,
    Chosen,
    Faint,
    Warning,
}

/// The terminal in raw mode, until this is dropped.
pub struct Screen {
    /// The width of each line that is to be drawn again. The cursor is at the end of the last.
    drawn: Vec<usize>,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self { drawn: Vec::new() };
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
        let (width, mut column) = (self.width(), 0);
        for span in &text.linked().spans {
            let content = match span.style {
                Style::Pre | Style::Highlighted(_) => visible(&span.text),
                _ => wrap(&visible(&span.text), width, &mut column),
            };
            let content = content.replace('\n', "\r\n");
            let styled = match span.style {
                Style::Bold => content.bold(),
                Style::Italic => content.italic(),
                Style::Strike => content.crossed_out(),
                Style::Code | Style::Pre | Style::Highlighted(_) => content.cyan(),
                Style::Link => content.underlined(),
                _ => content.stylize(),
            };
            queue!(out, PrintStyledContent(styled))?;
        }
        queue!(out, Print("\r\n"))?;
        io::stderr().write_all(&out)
    }

    /// Redraws the lower lines. They are shortened, because a wrapped line would make the count of
    /// lines to erase wrong.
    pub fn draw(&mut self, lines: &[Line], input: &str) -> io::Result<()> {
        let width = self.width().saturating_sub(1);
        let mut out = self.erase()?;
        for Line(style, text) in lines {
            let text = shorten(text, width, columns);
            self.drawn.push(columns(&text));
            let styled = match style {
                LineStyle::Normal => text.stylize(),
                LineStyle::Chosen => text.cyan().bold(),
                LineStyle::Faint => text.dim(),
                LineStyle::Warning => text.yellow(),
            };
            queue!(out, PrintStyledContent(styled), Print("\r\n"))?;
        }
        let input = one_line(input);
        let mut tail = input.char_indices().rev().map(|(at, _)| &input[at..]);
        let tail = tail
            .by_ref()
            .take_while(|tail| columns(tail) + PROMPT.len() <= width)
            .last();
        let line = format!("{PROMPT}{}", tail.unwrap_or_default());
        self.drawn.push(columns(&line));
        queue!(out, Print(line))?;
        io::stderr().write_all(&out)
    }

    /// Starts a frame by erasing the last one.
    fn erase(&mut self) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        // A window that was narrowed has folded the lines since they were drawn.
        let width = self.width();
        let rows: usize = self
            .drawn
            .drain(..)
            .map(|line| line.div_ceil(width).max(1))
            .sum();
        if rows > 1 {
            queue!(out, MoveUp(u16::try_from(rows - 1).unwrap_or(u16::MAX)))?;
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

/// Breaks lines between words, going on from `column`. A word wider than the window is left whole.
pub fn wrap(text: &str, width: usize, column: &mut usize) -> String {
    let mut wrapped = String::new();
    for word in text.split_inclusive([' ', '\n']) {
        if *column > 0 && *column + columns(word.trim_end()) >= width {
            wrapped.push('\n');
            *column = 0;
        }
        wrapped.push_str(word);
        *column = if word.ends_with('\n') {
            0
        } else {
            *column + columns(word)
        };
    }
    wrapped
}

pub fn columns(text: &str) -> usize {
    text.width()
}

/// Returns the columns and rows, or 80 by 24 if the terminal gives no size.
fn size() -> (usize, usize) {
    let size = rustix::termios::tcgetwinsize(io::stderr())
        .ok()
        .filter(|size| size.ws_col > 0 && size.ws_row > 0);
    size.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into()))
}
