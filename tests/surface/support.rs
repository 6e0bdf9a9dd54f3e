//! A bridge with no chat connection, and commands whose output a test can watch.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, CY_TOKEN, OTHER_AGENT_TOKEN, Reply, eventually,
};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use crate::BINARY;

/// Ana is an admin and no responder, Bo is a responder, and Cy answers only `other`.
pub fn config() -> String {
    format!(
        r#"
        [people]
        ana = {{ name = "Ana", token = "{ANA_TOKEN}", admin = true }}
        bo = {{ name = "Bo", token = "{BO_TOKEN}" }}
        cy = {{ name = "Cy", token = "{CY_TOKEN}" }}
        [bindings]
        desk = {{ responders = ["bo"] }}
        other = {{ responders = ["cy"] }}
        chat_only = {{ responders = ["bo"], inbox = false }}
        [agents]
        deployer = {{ token = "{AGENT_TOKEN}", bindings = ["desk", "other", "chat_only"] }}
        reviewer = {{ token = "{OTHER_AGENT_TOKEN}", bindings = ["desk"], max_open = 3 }}
        "#
    )
}

pub async fn bridge() -> Bridge {
    Bridge::start(BINARY, &config()).await
}

pub fn request() -> Value {
    json!({"question": "Deploy where?", "options": ["Staging", "Production"]})
}

pub fn request_with(more: Value) -> Value {
    let mut request = request();
    (request.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
    request
}

pub async fn answer(person: &Api, ask: &Value, answer: Value) -> Reply {
    person
        .post(&Api::path(ask, "/answer"), &json!({"answers": [answer]}))
        .await
}

pub async fn choose(person: &Api, ask: &Value, label: &str) -> Reply {
    answer(person, ask, json!({"selected": [label]})).await
}

pub async fn act(caller: &Api, ask: &Value, verb: &str) -> Reply {
    caller
        .post(&Api::path(ask, &format!("/{verb}")), &Value::Null)
        .await
}

pub async fn listed(caller: &Api, query: &str) -> Vec<Value> {
    let reply = caller.get(&format!("/v1/asks?{query}")).await;
    reply.body["asks"].as_array().expect("a list").clone()
}

pub fn id(ask: &Value) -> &str {
    ask["id"].as_str().expect("an ask")
}

/// Checks the shape of a problem, and returns its pointers in order.
#[track_caller]
pub fn problem(reply: &Reply, status: u16, code: &str) -> Vec<String> {
    let body = &reply.body;
    assert_eq!(
        (reply.status, &body["code"]),
        (status, &json!(code)),
        "{body}"
    );
    assert_eq!(reply.headers["content-type"], "application/problem+json");
    assert!(body["status"] == status && body["title"].is_string() && body["detail"].is_string());
    let errors = body["errors"].as_array().into_iter().flatten();
    let mut pointers: Vec<String> = errors
        .map(|e| e["pointer"].as_str().unwrap().to_owned())
        .collect();
    pointers.sort();
    pointers
}

/// A scratch home. A bridge that a command started in it is stopped when this is dropped.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn data(&self) -> PathBuf {
        self.path().join(".local/share/askbridge")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(BINARY, arguments)
    }

    pub fn shell(&self, line: &str) -> Command {
        self.program("/bin/sh", &["-c", line])
    }

    fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().env("HOME", self.path());
        command
            .env("ASKBRIDGE_LISTEN", "127.0.0.1:0")
            .current_dir(self.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // With no file in the way, `stop` looks in the default data folder, which all tests use.
        drop(std::fs::remove_dir_all(self.path().join(".config")));
        drop(self.command(&["stop"]).as_std_mut().output());
    }
}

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
