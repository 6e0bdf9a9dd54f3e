//! The commands.

mod answer;
mod ask;
mod audit;
mod away;
mod backup;
mod browse;
mod check;
mod conversation;
mod describe;
mod doctor;
mod download;
mod forwarder;
mod hook;
mod install;
mod login;
mod manual;
mod mcp;
mod outcome;
mod panel;
mod request;
mod service;
mod setup;
mod status;
mod token;
mod verify;
mod wait;
mod wrap;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::client::{Client, Role};
use crate::exit::Exit;
use crate::local::Local;
use crate::serve;
use crate::terminal::{self, say};
use token::{TokenFile, WithToken};

/// A bridge between AI agents and the teams they work for.
///
/// Clients find the bridge through ASKBRIDGE_URL and an agent's ASKBRIDGE_TOKEN. With neither, they
/// use the bridge on this machine, which `ask` starts if need be.
#[derive(Parser)]
#[command(name = "askbridge", version)]
pub struct Arguments {
    /// The configuration file [default: $ASKBRIDGE_CONFIG, else askbridge/config.toml in your
    /// config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Ask a question, wait, and print the answer
    #[command(after_help = EXIT_CODES)]
    Ask(Box<ask::Ask>),
    /// Answer as a person: in a panel, or with a typed reply
    Answer(WithToken<answer::Answer>),
    /// Wait for an earlier ask, and print and exit as `ask` does
    #[command(after_help = EXIT_CODES)]
    Wait(WithToken<wait::Wait>),
    /// Show an ask, its comments and its history
    Show(WithToken<browse::OneAsk>),
    /// List asks, newest first
    List(WithToken<browse::List>),
    /// Write under an ask's card, before or after its outcome
    Comment(WithToken<conversation::Comment>),
    /// Save the files that people sent with an ask's answers and comments
    Files(WithToken<download::Files>),
    /// Hand an ask over to other people
    Assign(WithToken<conversation::Assign>),
    /// Post a delayed ask's cards now
    Deliver(WithToken<conversation::Deliver>),
    /// Withdraw an ask, as its agent or as an admin
    Cancel(WithToken<browse::OneAsk>),
    /// Tell people something that needs no answer
    Notify(Box<conversation::Notify>),
    /// Check a receipt, without using the network
    Verify(Box<verify::Verify>),
    /// Show or rotate the keys that sign receipts
    Keys {
        #[command(subcommand)]
        command: audit::Keys,
        #[command(flatten)]
        token: TokenFile,
    },
    /// Export the history of every ask that your token may read
    Audit(WithToken<audit::Audit>),
    /// Serve MCP on standard input and output, for an agent
    Mcp(mcp::Mcp),
    /// Carry one of a coding agent's prompts to chat; `install` has the agent run this
    Hook(hook::Hook),
    /// Set a coding agent up to ask through the bridge
    Install(install::Install),
    /// Say that you have left the desk, so that cards are posted with no delay
    Away(TokenFile),
    /// Say that you are back, so that cards are delayed again
    Here(TokenFile),
    /// Print a one-time link that signs you in to the inbox
    Login(WithToken<login::Login>),
    #[command(flatten)]
    Setup(setup::Setup),
    /// Run the bridge
    Serve {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Show the connections, the bindings, what waits and what failed
    Status(status::Status),
    /// Stop the bridge on this machine
    Stop,
    /// Have systemd or launchd keep the bridge running
    #[command(subcommand)]
    Service(service::Service),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Check the configuration, without using the network
    Check,
    /// Check each token, chat and permission, and say how to mend what is wrong. Posts nothing
    Doctor,
    /// Write a backup of everything to standard output, even while the bridge runs
    Export,
    /// Read a backup from standard input into an empty store
    Import(backup::ImportOptions),
}

const EXIT_CODES: &str = "Exit codes: 0 answered, 1 error, 2 usage, 3 no answer, 4 undeliverable, \
    5 not as --require demands, 6 defaulted.";

impl Arguments {
    /// Reads the command line, or exits. A hook's mistake gives 1, since a coding agent takes 2 for a
    /// refusal or for a reply.
    pub fn read() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let loosely = Self::command().ignore_errors(true).try_get_matches();
            let is_hook = loosely.is_ok_and(|found| found.subcommand_name() == Some("hook"));
            if is_hook && error.use_stderr() {
                drop(error.print());
                std::process::exit(Exit::Error as i32);
            }
            error.exit()
        })
    }

    pub fn is_server(&self) -> bool {
        matches!(self.command, Command::Serve { .. })
    }

    pub async fn run(self) -> anyhow::Result<Exit> {
        let from_environment = std::env::var_os("ASKBRIDGE_CONFIG").map(PathBuf::from);
        let config = self.config.or(from_environment);
        let config = config
            .as_deref()
            .filter(|file| !file.as_os_str().is_empty());
        config.inspect(|file| terminal::remember_config(file));
        let as_agent = async |token: TokenFile| token.client(config, Role::Agent).await;
        let as_person = async |token: TokenFile| token.client(config, Role::Person).await;
        match self.command {
            Command::Ask(ask) => return ask.run(config).await,
            Command::Answer(answer) => {
                return answer.command.run(&as_person(answer.token).await?).await;
            }
            Command::Wait(wait) => return wait.command.run(&as_agent(wait.token).await?).await,
            Command::Show(one) => one.command.show(&as_agent(one.token).await?).await?,
            Command::List(list) => list.command.run(&as_agent(list.token).await?).await?,
            Command::Comment(one) => one.command.run(&as_agent(one.token).await?).await?,
            Command::Files(one) => one.command.run(&as_agent(one.token).await?).await?,
            Command::Assign(one) => one.command.run(&as_person(one.token).await?).await?,
            Command::Deliver(one) => one.command.run(&as_agent(one.token).await?).await?,
            Command::Cancel(one) => one.command.cancel(&as_agent(one.token).await?).await?,
            Command::Notify(notify) => {
                return notify.run(&Client::new(config, Role::Asker).await?).await;
            }
            Command::Verify(verify) => return verify.run(),
            Command::Keys { command, token } => match command {
                audit::Keys::Show => command.run(&Client::anonymous(config).await?).await?,
                audit::Keys::Rotate => command.run(&as_person(token).await?).await?,
            },
            Command::Audit(audit) => audit.command.run(&as_agent(audit.token).await?).await?,
            Command::Mcp(mcp) => return mcp.run(config).await,
            Command::Hook(hook) => return hook.run(config).await,
            Command::Install(install) => return install.run(config).await,
            Command::Away(token) => away::run(config, &token, true).await?,
            Command::Here(token) => away::run(config, &token, false).await?,
            Command::Login(login) => login.command.run(&as_person(login.token).await?).await?,
            Command::Setup(setup) => setup.run(config).await?,
            Command::Serve { detached } => serve::run(config, detached).await?,
            Command::Service(service) => service.run(config).await?,
            Command::Completions { shell } => manual::completions(shell)?,
            Command::Man => manual::man()?,
            Command::Status(status) => status.run(config).await?,
            Command::Stop => {
                if Local::find(config)?.stop().await? {
                    say("Stopped. Open asks are kept for the next start.")
                } else {
                    say("The bridge is not running.")
                }
            }
            Command::Doctor => return doctor::run(&check::file(config)?).await,
            Command::Check => check::run(&check::file(config)?)?,
            Command::Export => backup::export(config).await?,
            Command::Import(options) => backup::import(config, &options).await?,
        }
        Ok(Exit::Success)
    }
}
