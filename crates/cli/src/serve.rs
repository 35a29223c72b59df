//! `weft serve` and `weft token`.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
    sync::{Arc, mpsc},
    time::Duration,
};

use clap::{Args, Subcommand};
use weft_model::{AssetId, AssetKind, Diagnostic, Project, diagnostic::unknown, run::Status};
use weft_server::{Options, Server, Tls};
use weft_workbench::tokens::{Grant, Tokens};

use crate::{
    arguments::{OnProject, size},
    console::{self, counted},
    project::open,
};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    project: OnProject,
    /// The address and port. 0.0.0.0 lets other machines call, and port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", default_value_t = Options::default().listen, value_parser = address)]
    listen: SocketAddr,
    /// Serve HTTPS with this certificate chain, in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The memory budget of each run, such as 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// How many calls may be under way at once. Further ones get 503
    #[arg(long, value_name = "N", default_value_t = Options::default().max_calls)]
    max_calls: usize,
    /// How long runs get to finish when the server is stopped
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().grace.as_secs() as u32)]
    grace: u32,
    /// Serve the designer too, at /designer/
    #[arg(long)]
    designer: bool,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, once. It opens every task and the hub, unless it is limited
    Create {
        #[command(flatten)]
        project: OnProject,
        /// A name for it, such as that of the program that will use it
        name: String,
        /// Limit it to this task. Repeat the option for more
        #[arg(long = "task", value_name = "NAME")]
        tasks: Vec<String>,
        /// Limit it to this publication
        #[arg(long = "publication", value_name = "NAME")]
        publications: Vec<String>,
        /// Limit it to this subscription
        #[arg(long = "subscription", value_name = "NAME")]
        subscriptions: Vec<String>,
        /// Let it open the designer in a browser, and nothing else. There it can do all that this user can
        #[arg(long, conflicts_with_all = ["tasks", "publications", "subscriptions"])]
        designer: bool,
    },
    /// List the tokens, and what each opens
    List(OnProject),
    /// End a token. A running server refuses it at once
    Revoke {
        #[command(flatten)]
        project: OnProject,
        name: String,
    },
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give an address and a port, such as 127.0.0.1:8470".into())
}

pub fn serve(call: Serve) -> Result<Status, Diagnostic> {
    let (asked, stop) = mpsc::channel();
    let mut is_first = true;
    // A second signal does not wait for the runs.
    _ = ctrlc::set_handler(move || match std::mem::take(&mut is_first) {
        true => _ = asked.send(()),
        false => std::process::exit(Status::Cancelled.exit_code().into()),
    });
    let tls = call.tls_cert.zip(call.tls_key).map(|(certificate, key)| Tls { certificate, key });
    let is_exposed = tls.is_none() && !call.listen.ip().is_loopback();
    let OnProject { project, environment, state } = call.project;
    let server = Server::start(Options {
        project,
        environment,
        state,
        listen: call.listen,
        tls,
        memory: call.memory,
        max_calls: call.max_calls,
        grace: Duration::from_secs(call.grace.into()),
        designer: call.designer,
        say: Arc::new(|line| console::say(line)),
    })?;
    if is_exposed {
        let problem = Diagnostic::warning("other machines can call, and tokens and rows travel unencrypted");
        console::tell(&problem.advise("Give --tls-cert and --tls-key, or put a proxy with TLS in front."));
    }
    let (shared, url) = (server.shared(), server.url());
    console::say(format_args!("Serving {} at {url}", counted(shared.loaded().project.tasks.len() as u64, "task")));
    if Tokens::at(&shared.folder).list().is_ok_and(|tokens| tokens.is_empty()) {
        console::say("Callers need a token, and there is none yet. Make one with `weft token create`.");
    }
    if call.designer {
        console::say(format_args!(
            "The designer is at {url}/designer/. Sign in with a token from `weft token create --designer`."
        ));
    }
    _ = stop.recv();
    console::say("Stopping once the runs that are under way have ended.");
    server.stop();
    Ok(Status::Done)
}

pub fn token(command: TokenCommand) -> Result<Status, Diagnostic> {
    match command {
        TokenCommand::Create { project, name, tasks, publications, subscriptions, designer } => {
            let (tokens, project) = tokens_of(&project)?;
            let named = [
                (AssetKind::Task, tasks),
                (AssetKind::Publication, publications),
                (AssetKind::Subscription, subscriptions),
            ];
            let assets =
                named.iter().flat_map(|(kind, names)| names.iter().map(|name| existing(&project, *kind, name)));
            let assets: Vec<AssetId> = assets.collect::<Result<_, _>>()?;
            let grant = if assets.is_empty() { Grant::All } else { Grant::Only(assets) };
            let secret = tokens.create(&name, if designer { Grant::Designer } else { grant })?;
            console::say("Keep this token now. It cannot be shown again.");
            Ok(console::print(|out| writeln!(out, "{secret}")))
        }
        TokenCommand::List(project) => {
            let tokens = tokens_of(&project)?.0.list()?;
            if tokens.is_empty() {
                console::say("There is no token yet.");
            }
            let mut lines = tokens.iter().map(|token| [&*token.name, &token.created, &opens(&token.grant)].join("\t"));
            Ok(console::print(|out| lines.try_for_each(|line| writeln!(out, "{line}"))))
        }
        TokenCommand::Revoke { project, name } => {
            tokens_of(&project)?.0.revoke(&name)?;
            console::say(format_args!("Revoked {name}"));
            Ok(Status::Done)
        }
    }
}

fn tokens_of(on: &OnProject) -> Result<(Tokens, Project), Diagnostic> {
    let (store, project) = open(on)?;
    project.variables_in(on.environment.as_deref())?;
    Ok((Tokens::at(&store.environment_folder(&project, on.environment.as_deref())), project))
}

fn existing(project: &Project, kind: AssetKind, name: &str) -> Result<AssetId, Diagnostic> {
    let known: Vec<AssetId> = project.definition_ids().filter(|id| id.kind == kind).collect();
    let found = known.iter().find(|id| id.name == name).cloned();
    found.ok_or_else(|| unknown(kind.word(), name, known.iter().map(|id| &*id.name)))
}

fn opens(grant: &Grant) -> String {
    match grant {
        Grant::All => "everything".into(),
        Grant::Only(assets) => assets.iter().map(AssetId::to_string).collect::<Vec<_>>().join(", "),
        Grant::Designer => "the designer".into(),
    }
}
