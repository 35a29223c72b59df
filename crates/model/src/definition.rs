//! The assets that are settings alone. Each one's form, checks and renames follow from its struct, as a step's do.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Account, Application, Asset, AssetId, AssetKind, Diagnostic, Project, Publication, Subscription, Task, Topic,
    form::{Form, TextKind},
};

macro_rules! definitions {
    ($($kind:ident: $one:ident in $all:ident,)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Definition {
            $($kind(Box<$kind>),)*
        }

        impl Definition {
            pub const KINDS: &[AssetKind] = &[$(AssetKind::$kind,)*];

            /// A new asset, if those of this kind are definitions.
            pub fn empty(kind: AssetKind) -> Option<Self> {
                match kind {
                    $(AssetKind::$kind => Some($kind { schema: kind.schema_link(), ..$kind::default() }.into()),)*
                    _ => None,
                }
            }

            pub(crate) fn from_json(id: &AssetId, text: &str) -> Option<Result<Self, Diagnostic>> {
                match id.kind {
                    $(AssetKind::$kind => Some($kind::from_json(id, text).map(Self::from)),)*
                    _ => None,
                }
            }

            pub fn to_json(&self) -> String {
                match self {
                    $(Self::$kind(asset) => asset.to_json(),)*
                }
            }

            pub fn form(&self) -> &'static Form {
                match self {
                    $(Self::$kind(_) => {
                        static FORM: OnceLock<Form> = OnceLock::new();
                        FORM.get_or_init(Form::of::<$kind>)
                    })*
                }
            }

            /// The asset as the JSON object that its [`Form`] describes.
            pub fn to_value(&self) -> Value {
                match self {
                    $(Self::$kind(asset) => serde_json::to_value(asset),)*
                }
                .expect("assets have text keys only")
            }

            /// An asset of the same kind, with these values.
            pub fn with_value(&self, value: Value) -> serde_json::Result<Self> {
                match self {
                    $(Self::$kind(_) => serde_json::from_value(value).map(Self::$kind),)*
                }
            }
        }

        impl Project {
            $(pub fn $one(&self, name: &str) -> Result<&$kind, Diagnostic> {
                self.find(&self.$all, AssetId::new(AssetKind::$kind, name))
            })*

            pub fn definition(&self, id: &AssetId) -> Option<Definition> {
                match id.kind {
                    $(AssetKind::$kind => self.$all.get(&id.name).cloned().map(Definition::from),)*
                    _ => None,
                }
            }

            pub fn definition_ids(&self) -> impl Iterator<Item = AssetId> {
                std::iter::empty()$(.chain(self.$all.keys().map(|name| AssetId::new(AssetKind::$kind, name))))*
            }

            /// Adds, replaces or removes one.
            pub(crate) fn define(&mut self, id: AssetId, definition: Option<Definition>) {
                match (definition, id.kind) {
                    $((Some(Definition::$kind(asset)), _) => _ = self.$all.insert(id.name, *asset),)*
                    $((None, AssetKind::$kind) => _ = self.$all.remove(&id.name),)*
                    (None, _) => {}
                }
            }
        }

        $(impl Asset for $kind {}

        impl From<$kind> for Definition {
            fn from(asset: $kind) -> Self {
                Self::$kind(Box::new(asset))
            }
        })*
    };
}

definitions! {
    Account: account in accounts,
    Task: task in tasks,
    Application: application in applications,
    Topic: topic in topics,
    Publication: publication in publications,
    Subscription: subscription in subscriptions,
}

impl Project {
    pub fn definitions(&self) -> impl Iterator<Item = (AssetId, Definition)> {
        self.definition_ids().filter_map(|id| Some((id.clone(), self.definition(&id)?)))
    }

    /// Lets `change` replace any text of any definition.
    pub(crate) fn change_defined_texts(&mut self, mut change: impl FnMut(TextKind, &str) -> Option<String>) {
        for (id, definition) in self.definitions().collect::<Vec<_>>() {
            let mut values = definition.to_value();
            definition.form().map_texts(&mut values, |_, kind, text| change(kind, text));
            self.define(id, Some(definition.with_value(values).unwrap_or(definition)));
        }
    }
}
