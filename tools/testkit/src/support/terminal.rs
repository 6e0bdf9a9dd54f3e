//! A command whose standard input and standard error are a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::process::{Child, Command};

use super::exit_code;
use crate::eventually;

pub struct Terminal {
    pub child: Child,
    keyboard: File,
    device: File,
    /// What was written since the text that was last waited for.
    unread: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn open(mut command: Command, columns: u16) -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        fcntl_setfd(&keyboard, FdFlags::CLOEXEC).unwrap();
        grantpt(&keyboard)
            .and_then(|()| unlockpt(&keyboard))
            .unwrap();
        let (name, flags) = (
            ptsname(&keyboard, Vec::new()).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        );
        let device = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        tcsetwinsize(
            &device,
            Winsize {
                ws_row: 24,
                ws_col: columns,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
        )
        .unwrap();
        command
            .stdin(device.try_clone().unwrap())
            .stderr(device.try_clone().unwrap());
        let unread: Arc<Mutex<Vec<u8>>> = Arc::default();
        let (mut screen, filled) = (keyboard.try_clone().unwrap(), Arc::clone(&unread));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                filled.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self {
            child: command.stdout(Stdio::piped()).spawn().unwrap(),
            keyboard,
            device,
            unread,
        }
    }

    /// Waits for `text`, and returns what came before it.
    pub async fn shows(&self, text: &str) -> String {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut unread = self.unread.lock().unwrap();
            let at = unread
                .windows(text.len())
                .position(|part| part == text.as_bytes())?;
            Some(String::from_utf8_lossy(unread.drain(..at + text.len()).as_slice()).into_owned())
        })
        .await
    }

    pub async fn at(&self, text: &str, keys: &str) {
        self.shows(text).await;
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// The exit code and standard output, once the terminal has been given back.
    pub async fn finish(mut self) -> (Option<i32>, String) {
        let code = exit_code(&mut self.child).await;
        let modes = tcgetattr(&self.device).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        (
            code,
            String::from_utf8(self.child.wait_with_output().await.unwrap().stdout).unwrap(),
        )
    }
}
