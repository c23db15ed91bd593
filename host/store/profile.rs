//! Reads a profile from the files that AWS's own tools use: `~/.aws/credentials` and
//! `~/.aws/config`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use configparser::ini::Ini;

/// A profile that has one of these gets its keys from a service or a program.
const INDIRECT_KEYS: [&str; 4] = [
    "role_arn",
    "sso_session",
    "sso_start_url",
    "credential_process",
];

#[derive(Default)]
pub struct Profile {
    name: String,
    values: HashMap<String, String>,
}

/// Returns an environment variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Profile {
    /// Reads the profile that `AWS_PROFILE` names, which must exist, or else the default one.
    pub fn load() -> Result<Self> {
        let path_of = |override_name, file: &str| match variable(override_name) {
            Some(path) => PathBuf::from(path),
            None => std::env::home_dir().unwrap_or_default().join(file),
        };
        let config = path_of("AWS_CONFIG_FILE", ".aws/config");
        let credentials = path_of("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
        let named = variable("AWS_PROFILE");
        let name = named.as_deref().unwrap_or("default");

        let mut values = HashMap::new();
        let in_config = format!("profile {name}");
        for (path, section) in [(&config, name), (&config, &in_config), (&credentials, name)] {
            values.extend(read_section(path, section)?);
        }
        if named.is_some() && values.is_empty() {
            bail!(
                "AWS_PROFILE is '{name}', but neither {} nor {} has that profile; correct it, or unset it",
                credentials.display(),
                config.display()
            );
        }
        Ok(Self {
            name: name.into(),
            values,
        })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).cloned()
    }

    /// Returns the access key's ID and its secret, if the profile has them.
    pub fn keys(&self) -> Result<Option<(String, String)>> {
        if let Some(key) = INDIRECT_KEYS
            .iter()
            .find(|key| self.values.contains_key(**key))
        {
            bail!(
                "the AWS profile '{}' gets its keys by {key}, which crawlhost does not follow; \
                 set them with: eval \"$(aws configure export-credentials --format env)\"",
                self.name
            );
        }
        Ok(self
            .get("aws_access_key_id")
            .zip(self.get("aws_secret_access_key")))
    }
}

/// Returns the values in one section of a file. A missing file or section has none.
fn read_section(path: &Path, section: &str) -> Result<HashMap<String, String>> {
    if !path.exists() {
        return Ok(HashMap::new());
    }
    let text = crawlhost_model::input::read_text(path)
        .map_err(|error| error.context(format!("cannot read {}", path.display())))?;
    let mut parser = Ini::new_cs();
    // A secret may have a # or a semicolon.
    parser.set_inline_comment_symbols(Some(&[]));
    // The parser's own message may quote a line that has a secret.
    let mut sections = parser.read(text).map_err(|_| {
        anyhow!(
            "{} has a line that is neither [profile] nor key = value; correct it",
            path.display()
        )
    })?;
    let values = sections.remove(section).unwrap_or_default().into_iter();
    Ok(values
        .filter_map(|(key, value)| Some((key.to_lowercase(), value?)))
        .filter(|(_, value)| !value.is_empty())
        .collect())
}
