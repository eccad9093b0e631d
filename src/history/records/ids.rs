//! How steps and turns are written. Neither can be an abbreviated commit.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $letter:literal, $advice:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&format!("{}{}", $letter, self.0))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let number = text.strip_prefix($letter).and_then(|digits| digits.parse::<u32>().ok());
                number.map(|number| Self(number.into())).ok_or($advice)
            }
        }
    };
}

id!(
    /// Written `k7`.
    StepId, 'k', "a step is written like k7"
);
id!(
    /// Written `t3`.
    TurnId, 't', "a turn is written like t3"
);

#[derive(Clone, Copy, Debug)]
pub enum StepOrTurn {
    Step(StepId),
    Turn(TurnId),
}

impl FromStr for StepOrTurn {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = text.parse().map(Self::Step).or_else(|_| text.parse().map(Self::Turn));
        read.or(Err("a step is written like k7 and a turn like t3, and paths go after --"))
    }
}

impl fmt::Display for StepOrTurn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(id) => id.fmt(formatter),
            Self::Turn(id) => id.fmt(formatter),
        }
    }
}
