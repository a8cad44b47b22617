//! Names that people choose and that end up in URLs, branches and folders.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::limits::NAME_CHARS;
use crate::problem::{Invalid, shorten};

pub(crate) fn check(name: &str) -> Result<(), Invalid> {
    let fix = "start with a letter or digit, and use only those, `-`, `_` and `.`";
    if name.chars().count() > NAME_CHARS {
        let message = format!("`{}` is over {NAME_CHARS} characters long", shorten(name, 30));
        return Err(Invalid::new(message, "shorten it"));
    }
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(plain) {
        Ok(())
    } else {
        Err(Invalid::new(format!("`{name}` cannot be a name"), format!("{fix}, in ASCII")))
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                check(text).map(|()| Self(text.into()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": "nightdesk-name"})
            }
        }

        crate::serde_as_text!($name);
    };
}

name! {
    /// A rule's `id`.
    RuleId
}

name! {
    /// A project's key under `[projects]` in the settings.
    ProjectName
}

name! {
    /// A webhook's key under `[hooks]` in the settings, and the end of its address.
    HookName
}

name! {
    /// What a playbook calls one of its memories, and the name of its file.
    MemoryName
}

impl ProjectName {
    /// Whether this stands for "the project that fits the event" rather than for one project.
    pub fn is_auto(&self) -> bool {
        &*self.0 == "auto"
    }
}
