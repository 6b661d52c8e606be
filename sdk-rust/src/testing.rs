//! Tests a plugin through a real daemon. What goes wrong here is a panic, which fails the test.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;
use tonic::{Response, Status, Streaming};

use crate::client::variable;
use crate::proto::add_plugin_request::Source;
use crate::proto::command_event::Body;
use crate::proto::{
    AddPluginRequest, ListPluginsRequest, LoadPluginRequest, ReadPluginLogRequest,
    RunPluginCommandRequest, SetPluginConfigRequest, SetPluginSecretRequest, UnloadPluginRequest,
};
use crate::{Client, Error};

/// A daemon that takes longer than this to stop is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// Tests run side by side, and each one's daemon builds the plugin in the same folder.
static BUILDING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// A daemon in a temporary home with one plugin added. It derefs to the operator's [`Client`].
///
/// Dropping it stops the daemon and removes the home. In a failed test it shows the plugin's log first.
pub struct TestBroker {
    client: Client,
    plugin: String,
    daemon: Daemon,
}

/// What a plugin's command wrote, and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandResult {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: i32,
}

impl TestBroker {
    /// Builds the plugin in `dir` and adds it by link. The daemon is the command in `TENON_BIN`, else the
    /// `tenon` on the `PATH`.
    pub async fn start(dir: impl AsRef<Path>) -> Self {
        Self::start_with(dir, &[], &[]).await
    }

    /// The same, with config and secrets that the plugin has when it is last activated.
    pub async fn start_with(
        dir: impl AsRef<Path>,
        config: &[(&str, Value)],
        secrets: &[(&str, &str)],
    ) -> Self {
        let dir = must("find the plugin", fs::canonicalize(dir));
        let started = tokio::task::spawn_blocking(Daemon::start).await;
        let (daemon, address) = must("start the daemon", started);
        let client = must("connect", Client::open(&address, None, None).await);
        let mut admin = client.admin_service();

        let request = AddPluginRequest {
            source: Some(Source::Path(dir.to_string_lossy().into())),
            link: true,
            ..Default::default()
        };
        let added = {
            let _turn = BUILDING.lock().await;
            drain(admin.add_plugin(request).await).await
        };
        let listed = admin.list_plugins(ListPluginsRequest {}).await;
        let mut plugins = must("list the plugins", listed)
            .into_inner()
            .plugins
            .into_iter();
        let plugin =
            plugins.find(|each| fs::canonicalize(&each.path).is_ok_and(|path| path == dir));
        let plugin = plugin.map(|plugin| plugin.name).unwrap_or_default();
        let broker = Self {
            client,
            plugin,
            daemon,
        };

        // A plugin that failed only to activate is installed, and may just lack its config.
        if broker.plugin.is_empty() || (config.is_empty() && secrets.is_empty()) {
            must("add the plugin", added);
            return broker;
        }
        for (key, value) in config {
            broker.set_config(key, value.clone()).await;
        }
        for (key, value) in secrets {
            broker.set_secret(key, value).await;
        }
        broker.restart().await;
        broker
    }

    /// The daemon's temporary home folder.
    pub fn home(&self) -> &Path {
        self.daemon.home.path()
    }

    pub async fn set_config(&self, key: &str, value: Value) {
        let request = SetPluginConfigRequest {
            name: self.plugin.clone(),
            key: key.into(),
            value_json: Some(value.to_string()),
            ..Default::default()
        };
        let set = self.admin_service().set_plugin_config(request).await;
        must("set the config", set.map_err(Error::from));
    }

    pub async fn set_secret(&self, key: &str, value: &str) {
        let request = SetPluginSecretRequest {
            name: self.plugin.clone(),
            key: key.into(),
            value: value.into(),
            keep: false,
        };
        let set = self.admin_service().set_plugin_secret(request).await;
        must("set the secret", set.map_err(Error::from));
    }

    /// Stops the plugin and starts it again, with the same data.
    pub async fn restart(&self) {
        let (mut admin, name) = (self.admin_service(), self.plugin.clone());
        let unload = UnloadPluginRequest { name: name.clone() };
        let stopped = admin.unload_plugin(unload).await;
        must("stop the plugin", stopped.map_err(Error::from));
        let started = admin.load_plugin(LoadPluginRequest { name }).await;
        must("start the plugin", drain(started).await);
    }

    /// Runs one of the plugin's own commands in the current folder.
    pub async fn run(&self, command: &str, args: &[&str]) -> Result<CommandResult, Error> {
        let dir = must("find the current folder", env::current_dir());
        let request = RunPluginCommandRequest {
            plugin: self.plugin.clone(),
            command: command.into(),
            args: args.iter().map(|arg| arg.to_string()).collect(),
            working_directory: dir.to_string_lossy().into(),
        };
        let (mut stdout, mut stderr, mut exit_code) = (Vec::new(), Vec::new(), 0);
        for event in drain(self.admin_service().run_plugin_command(request).await).await? {
            match event.body {
                Some(Body::Output(output)) => {
                    stdout.extend(output.stdout);
                    stderr.extend(output.stderr);
                }
                Some(Body::ExitCode(code)) => exit_code = code,
                _ => {}
            }
        }
        Ok(CommandResult {
            stdout: String::from_utf8_lossy(&stdout).into(),
            stderr: String::from_utf8_lossy(&stderr).into(),
            exit_code,
        })
    }

    /// The last 100 lines of the plugin's log.
    pub async fn log(&self) -> String {
        let request = ReadPluginLogRequest {
            name: self.plugin.clone(),
            ..Default::default()
        };
        let pages = drain(self.admin_service().read_plugin_log(request).await).await;
        let lines = must("read the log", pages)
            .into_iter()
            .flat_map(|page| page.lines);
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl Deref for TestBroker {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for TestBroker {
    fn drop(&mut self) {
        // Nothing can be awaited here, so the command reads the log.
        if thread::panicking()
            && !self.plugin.is_empty()
            && let Ok(log) = tenon(self.home())
                .args(["plugin", "logs", &self.plugin])
                .output()
        {
            let log = String::from_utf8_lossy(&log.stdout);
            eprintln!("The log of {}:\n{log}", self.plugin);
        }
    }
}

struct Daemon {
    process: Child,
    home: TempDir,
}

impl Daemon {
    /// Returns once the daemon is ready, with its address.
    fn start() -> (Self, String) {
        let home = must("make a home folder", TempDir::new());
        let mut serve = tenon(home.path());
        let spawned = serve
            .arg("serve")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn();
        let mut process = must(
            "run tenon; put it on the PATH, or name it in TENON_BIN",
            spawned,
        );
        let mut stderr = BufReader::new(process.stderr.take().expect("it is piped"));
        let daemon = Self { process, home };

        let mut log = String::new();
        loop {
            let start = log.len();
            if must("read the daemon's log", stderr.read_line(&mut log)) == 0 {
                panic!("The daemon ended before it was ready:\n{log}");
            }
            let record = serde_json::from_str::<Value>(&log[start..]).unwrap_or_default();
            if record["msg"] == "ready" {
                break;
            }
        }
        thread::spawn(move || io::copy(&mut stderr, &mut io::sink()));
        let address = must(
            "find the daemon",
            tenon(daemon.home.path()).arg("address").output(),
        );
        (
            daemon,
            String::from_utf8_lossy(&address.stdout).trim().into(),
        )
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // SAFETY: kill touches no memory, and the id is still the child's, since nobody has waited for it.
        unsafe { libc::kill(self.process.id() as libc::pid_t, libc::SIGTERM) };
        let deadline = Instant::now() + STOP_TIMEOUT;
        while matches!(self.process.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The command, without the variables that could point it at the user's own daemon or database.
fn tenon(home: &Path) -> Command {
    let program = PathBuf::from(variable("TENON_BIN").unwrap_or("tenon".into()));
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"TENON_") && name != "TENON_CACHE" {
            command.env_remove(name);
        }
    }
    command.env("TENON_HOME", home).stdin(Stdio::null());
    command
}

async fn drain<T>(opened: Result<Response<Streaming<T>>, Status>) -> Result<Vec<T>, Error> {
    let (mut stream, mut events) = (opened?.into_inner(), Vec::new());
    while let Some(event) = stream.message().await? {
        events.push(event);
    }
    Ok(events)
}

#[track_caller]
fn must<T>(step: &str, result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| panic!("Cannot {step}: {error}"))
}
