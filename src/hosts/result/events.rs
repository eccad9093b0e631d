//! Parses an event, or an array of them, keeping so little of each that no input can exhaust memory.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Tools' input and output, at any depth.
const BULK: [&str; 5] = ["input", "aggregated_output", "originalFile", "structuredPatch", "prompt"];
const FIELDS_PER_EVENT: usize = 100;
const VALUES_PER_FIELD: usize = 5000;

/// Calls back with each event.
pub struct Events<'a>(pub &'a mut dyn FnMut(Value));

impl<'de> DeserializeSeed<'de> for Events<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Events<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an event")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while events.next_element_seed(Events(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut event = Map::new();
        while let Some(name) = fields.next_key::<String>()? {
            if event.len() < FIELDS_PER_EVENT && !BULK.contains(&name.as_str()) {
                event.insert(name, fields.next_value_seed(Pruned(&mut { VALUES_PER_FIELD }))?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        self.0(Value::Object(event));
        Ok(())
    }
}

/// A value of which only so many more parts are kept.
struct Pruned<'a>(&'a mut usize);

impl<'de> DeserializeSeed<'de> for Pruned<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        *self.0 -= 1;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pruned<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut kept = Vec::new();
        while *self.0 > 0 {
            match items.next_element_seed(Pruned(self.0))? {
                Some(item) => kept.push(item),
                None => return Ok(kept.into()),
            }
        }
        IgnoredAny.visit_seq(items).map(|_| kept.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(name) = fields.next_key::<String>()? {
            if *self.0 > 0 && !BULK.contains(&name.as_str()) {
                kept.insert(name, fields.next_value_seed(Pruned(self.0))?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(kept.into())
    }
}
