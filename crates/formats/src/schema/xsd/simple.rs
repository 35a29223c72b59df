//! The types that hold XSD's simple values.

use weft_model::{Diagnostic, Type};

use super::{
    library::{Kind, Library},
    tag::{MAX_DEPTH, Name, Tag, XS},
};

/// The type of an attribute or element, or of a restriction's values, if it is a simple one.
pub(super) fn type_of(library: &Library, tag: &Tag, depth: usize) -> Result<Type, Diagnostic> {
    if depth > MAX_DEPTH {
        return Err(tag.too_deep());
    }
    let inherited = match (tag.reference("type").or(tag.reference("base")), tag.child(&["simpleType", "restriction"])) {
        (Some(name), _) if name.is_in(XS) => built_in(name),
        (Some(name), _) => type_of(library, library.find(Kind::Type, name, tag)?, depth + 1)?,
        (None, Some(inner)) => type_of(library, inner, depth + 1)?,
        // A list, a union, or no type at all.
        (None, None) => Type::Text,
    };
    Ok(restricted(inherited, tag))
}

pub(super) fn restricted(inherited: Type, restriction: &Tag) -> Type {
    let digits = restriction.child(&["totalDigits"]).and_then(|facet| facet.get("value")?.parse::<u32>().ok());
    match inherited {
        // A pattern is about the spelling, as `\d{4}` is about the zeros of 0040, and only text keeps that.
        _ if restriction.child(&["pattern"]).is_some() => Type::Text,
        Type::Integer if digits.is_some_and(|digits| digits > 18) => Type::Decimal,
        other => other,
    }
}

pub(super) fn built_in(name: &Name) -> Type {
    match &*name.local {
        "boolean" => Type::Boolean,
        "integer" | "long" | "int" | "short" | "byte" | "unsignedInt" | "unsignedShort" | "unsignedByte" => {
            Type::Integer
        }
        "positiveInteger" | "negativeInteger" | "nonPositiveInteger" | "nonNegativeInteger" => Type::Integer,
        "decimal" | "unsignedLong" => Type::Decimal,
        "float" | "double" => Type::Float,
        "date" => Type::Date,
        "time" => Type::Time,
        "dateTime" => Type::Timestamp,
        "dateTimeStamp" => Type::ZonedTimestamp,
        "base64Binary" => Type::Binary,
        _ => Type::Text,
    }
}
