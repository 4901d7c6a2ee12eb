//! Timestamps as the API server accepts them. It takes all of year 9999, whose last day the date library cannot hold.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de::Error};

use super::Str;

/// The start of year 9999, which leaves room to add a duration.
const FAR_AHEAD: Timestamp = Timestamp::constant(253_370_764_800, 0);

/// When something happened. Year 9999 is nobody's clock, so it reads as unknown.
pub fn past<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(deadline(from)?.filter(|time| *time < FAR_AHEAD))
}

/// When something is due. Year 9999 stands for never.
pub fn deadline<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    let Some(text) = Option::<Str>::deserialize(from)? else { return Ok(None) };
    match text.parse::<Timestamp>() {
        Ok(time) => Ok(Some(time.min(FAR_AHEAD))),
        Err(_) if text.starts_with("9999-12-3") => Ok(Some(FAR_AHEAD)),
        Err(error) => Err(D::Error::custom(error)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::k8s::{Kind, Object};

    #[test]
    fn the_end_of_year_9999_loses_no_object() {
        let end = "9999-12-31T23:59:59Z";
        let metadata = json!({"name": "web", "creationTimestamp": end, "deletionTimestamp": end});
        let status = json!({"startTime": end, "conditions": [{"type": "Ready", "lastTransitionTime": end}]});
        let pod = Object::decode(Kind::Pod, json!({"metadata": metadata, "status": status})).unwrap();
        assert!(pod.meta().is_terminating());
        assert_eq!(pod.meta().creation_timestamp, None);
        assert!(Object::decode(Kind::Event, json!({"lastTimestamp": end, "eventTime": end})).is_ok());
        assert!(Object::decode(Kind::Event, json!({"lastTimestamp": "yesterday"})).is_err());
    }
}
