//! Commands whose output a test can watch.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use crate::eventually;

/// A command that is running.
pub struct Running {
    child: Child,
    stdout: Stream,
    stderr: Stream,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

struct Stream(Arc<Mutex<Vec<u8>>>, JoinHandle<()>);

pub async fn run(command: Command) -> Ran {
    Running::start(command).finish().await
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            stdout: Stream::of(child.stdout.take().unwrap()),
            stderr: Stream::of(child.stderr.take().unwrap()),
            child,
        }
    }

    /// Waits for `text` on standard error, and returns the rest of its line.
    pub async fn says(&self, text: &str) -> String {
        eventually(&format!("it says {text:?}"), || {
            Some(
                self.stderr
                    .text()
                    .split_once(text)?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        })
        .await
    }

    /// The ask that it waits for, with only its id.
    pub async fn ask(&self) -> Value {
        let rest = self.says("(ask_").await;
        json!({"id": format!("ask_{}", rest.split_once(')').unwrap().0)})
    }

    pub fn signal(&self, signal: Signal) {
        send(&self.child, signal);
    }

    pub async fn finish(mut self) -> Ran {
        let code = exit_code(&mut self.child).await;
        (&mut self.stdout.1).await.unwrap();
        (&mut self.stderr.1).await.unwrap();
        Ran {
            code,
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
        }
    }
}

pub fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), signal).unwrap();
}

pub async fn exit_code(child: &mut Child) -> Option<i32> {
    eventually("it exits", || child.try_wait().unwrap())
        .await
        .code()
}

impl Ran {
    #[track_caller]
    pub fn is(&self, code: i32, stdout: &str, in_stderr: &str) {
        assert_eq!(
            (self.code, self.stdout.as_str()),
            (Some(code), stdout),
            "{self:?}"
        );
        assert!(
            self.stderr.contains(in_stderr),
            "no {in_stderr:?} in {self:?}"
        );
    }

    #[track_caller]
    pub fn output(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout.trim_end()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.output()).unwrap()
    }
}

impl Stream {
    fn of(mut pipe: impl AsyncRead + Unpin + Send + 'static) -> Self {
        let bytes: Arc<Mutex<Vec<u8>>> = Arc::default();
        let filled = Arc::clone(&bytes);
        let reader = tokio::spawn(async move {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
                filled.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self(bytes, reader)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }
}
