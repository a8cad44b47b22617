//! Making the app, and checking that it was made right.

use nightdesk_rules::{Invalid, Time, shorten};
use serde_json::Value;

use super::api::{Account, Client, Failure};
use super::directory::{Channel, Person};
use super::{list_at, text_at};

/// What Slack's "Create an app from a manifest" takes.
pub const MANIFEST: &str = include_str!("manifest.yaml");
/// The one scope that an app which only listens can do without.
const POSTING_SCOPE: &str = "chat:write";

pub struct Inspection {
    pub account: Account,
    pub channels: Vec<Channel>,
}

impl Account {
    fn lacks(&self, scope: &str) -> bool {
        self.scopes.as_ref().is_some_and(|held| !held.iter().any(|one| one == scope))
    }

    /// Without one of the manifest's scopes, events lack names or never come.
    pub fn check_scopes(&self) -> Result<(), Invalid> {
        let wanted = MANIFEST.lines().filter_map(|line| line.trim().strip_prefix("- "));
        let missing: Vec<_> = wanted
            .filter(|scope| scope.contains(':') && *scope != POSTING_SCOPE && self.lacks(scope))
            .collect();
        if !missing.is_empty() {
            return Err(Invalid::new(
                format!("the bot token lacks the scopes {}", missing.join(", ")),
                "add them under OAuth & Permissions in the app's settings, and install the app again",
            ));
        }
        Ok(())
    }

    pub fn can_post(&self) -> bool {
        !self.lacks(POSTING_SCOPE)
    }
}

impl Client {
    /// Tries both tokens and the scopes afresh. It opens no socket, which would take events.
    pub async fn inspect(&self) -> Result<Inspection, Invalid> {
        let account = self.ask_account().await?;
        account.check_scopes()?;
        self.socket_address().await?;
        let channels = self.channels(Time::default()).await?;
        Ok(Inspection { account, channels })
    }

    /// The person with this member id, or the only one with this name.
    pub async fn find_person(&self, typed: &str) -> Result<Person, Invalid> {
        let (account, wanted) = (self.account().await?, typed.trim().trim_start_matches('@'));
        let is_id = wanted.starts_with(['U', 'W'])
            && wanted.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        let users = if is_id {
            match self.call("users.info", &[("user", wanted)]).await {
                Err(Failure::Refused(_) | Failure::Gone(_)) => Vec::new(),
                answer => vec![answer?["user"].clone()],
            }
        } else {
            let mut users = self.list("users.list", &[], "members", Time::default()).await?;
            users.retain(|user| {
                let profile = &user["profile"];
                let names = [(user, "name"), (profile, "display_name"), (profile, "real_name")];
                let mut names = names.into_iter().filter_map(|(object, key)| text_at(object, key));
                names.any(|name| name.to_lowercase() == wanted.to_lowercase())
            });
            users
        };
        only_person(&users, account).ok_or_else(|| {
            Invalid::new(
                format!("`{}` does not name one person in {}", shorten(typed, 60), account.team),
                "give your member ID, from the ⋮ menu of your Slack profile",
            )
        })
    }

    /// The person whose workspace it is, if they are alone in it.
    pub async fn sole_person(&self) -> Option<Person> {
        let page = self.call("users.list", &[("limit", "200")]).await.ok()?;
        let is_all = text_at(&page["response_metadata"], "next_cursor").is_none();
        only_person(list_at(&page, "members"), self.account().await.ok()?).filter(|_| is_all)
    }
}

fn only_person(users: &[Value], account: &Account) -> Option<Person> {
    let active = users.iter().filter(|user| user["deleted"] != true);
    let mut people =
        active.filter_map(|user| Person::read(user, account)).filter(|one| one.bot_id.is_none());
    people.next().filter(|_| people.next().is_none())
}
