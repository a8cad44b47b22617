//! Starts an agent in a workspace, for a turn or in the user's terminal.

use std::path::PathBuf;

use nightdesk_workspace::{
    AgentChoice, AgentError, Role, SandboxPolicy, Session, SessionId, Terminal, TerminalRequest,
    Turn, TurnRequest, WorkspaceId,
};

use super::{LocalWorkspace, file_error};
use crate::programs::{Agent, ConversationStore as Store, Program, copy_conversation};
use crate::sandbox::Sandboxed;
use crate::{Environment, LocalRunner, LocalTurn, SandboxSpec, TurnSpec};

impl LocalRunner {
    fn environment_of(&self, account: &str) -> Environment {
        self.environment.clone().with(self.accounts.get(account).into_iter().flatten())
    }
}

impl LocalWorkspace {
    pub(super) async fn start_agent(
        &self,
        request: TurnRequest,
    ) -> Result<Box<dyn Turn>, AgentError> {
        let runner = self.settings.runner(&request.agent.runner)?;
        if let WorkspaceId::Empty { .. } = self.id {
            std::fs::create_dir_all(&self.folder).map_err(file_error(&self.folder))?;
        }
        let project = self.project_name().map(|name| self.settings.project(name)).transpose()?;
        let mut sandbox = self.sandbox(&request.policy, Some(&request.agent.runner));
        let mut adviser_folders = None;
        if let Role::Adviser { projects } = &request.role {
            let known = projects.iter().filter_map(|name| self.settings.projects.get(name));
            let checkouts: Vec<PathBuf> = known.map(|project| project.path.clone()).collect();
            if let Some(sandbox) = &mut sandbox {
                sandbox.files.readable.extend(checkouts.clone());
            }
            adviser_folders = Some(checkouts);
        }
        let spec = TurnSpec {
            protocol: runner.protocol,
            command: runner.command.clone(),
            environment: runner.environment_of(&request.agent.account),
            folder: self.folder.clone(),
            tag: self.tag(),
            session: request.session,
            prompt: request.prompt,
            model: request.model,
            effort: request.effort,
            allow: request.allow,
            commands: request.commands,
            tools: request.tools,
            servers: project.map(|project| project.servers.clone()).unwrap_or_default(),
            sandbox,
            adviser_folders,
            instructions: request.instructions,
            spent_before_usd: request.spent_before_usd,
        };
        if let Session::Resume(session) = &spec.session {
            self.transfer_conversation(
                spec.agent(),
                &request.agent,
                session,
                spec.sandbox.as_ref(),
            )
            .await?;
        }
        Ok(Box::new(LocalTurn::start(spec).await?))
    }

    pub(super) async fn prepare_terminal(
        &self,
        request: TerminalRequest,
    ) -> Result<Box<dyn Terminal>, AgentError> {
        let runner = self.settings.runner(&request.agent.runner)?;
        let agent = Agent {
            program: Program::of(runner.protocol, &runner.command),
            command: &runner.command,
            environment: &runner.environment_of(&request.agent.account),
            tag: &self.tag(),
        };
        let command = agent.terminal_command(&request.session)?;
        let spec = self.sandbox(&request.policy, Some(&request.agent.runner));
        self.transfer_conversation(agent, &request.agent, &request.session, spec.as_ref()).await?;
        let Some(spec) = spec else {
            return Ok(Box::new(LocalTerminal { command, _sandbox: None }));
        };

        let agent = Agent { command: &command, ..agent };
        let mut sandbox = agent.sandbox(spec).await?;
        sandbox.is_interactive = true;
        sandbox.set_variable("TERM", "xterm-256color");
        let sandboxed = sandbox.wrap(&agent.find_program()?, &command[1..], &self.folder)?;
        Ok(Box::new(LocalTerminal {
            command: sandboxed.terminal_command(),
            _sandbox: Some(sandboxed),
        }))
    }

    /// Copies the conversation if the account or the sandbox has changed since the last turn.
    async fn transfer_conversation(
        &self,
        agent: Agent<'_>,
        choice: &AgentChoice,
        session: &SessionId,
        sandbox: Option<&SandboxSpec>,
    ) -> Result<(), AgentError> {
        let last_account = choice.last_account.as_ref().unwrap_or(&choice.account);
        let last_environment = self.settings.runner(&choice.runner)?.environment_of(last_account);
        let last_policy = SandboxPolicy { sandbox: choice.last_sandbox, hosts: Vec::new() };
        let last_sandbox = self.sandbox(&last_policy, None);
        let (from, to) = match (&last_sandbox, sandbox) {
            (Some(_), Some(_)) => return Ok(()),
            (None, None) if *last_account == choice.account => return Ok(()),
            (None, None) => (Store::User(&last_environment), Store::User(agent.environment)),
            (None, Some(sandbox)) => (Store::User(&last_environment), Store::Sandbox(sandbox)),
            (Some(last), None) => (Store::Sandbox(last), Store::User(agent.environment)),
        };
        if let Err(error) = copy_conversation(agent, session, &self.folder, from, to).await {
            tracing::warn!(%session, %error, "cannot copy the conversation, so a new one starts");
        }
        Ok(())
    }
}

struct LocalTerminal {
    command: Vec<String>,
    _sandbox: Option<Sandboxed>,
}

impl Terminal for LocalTerminal {
    fn command(&self) -> Vec<String> {
        self.command.clone()
    }
}
