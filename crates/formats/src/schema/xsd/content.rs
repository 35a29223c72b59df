//! What a complex type holds, as flat lists. It never looks inside an element, so recursive types end.

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexMap;
use weft_model::{Diagnostic, Type, naming::XSI_NAMESPACE};

use super::{
    library::{Kind, Library, WELL_KNOWN},
    simple,
    tag::{MAX_DEPTH, Name, Tag, XS},
};

#[derive(Clone, Default)]
pub(super) struct Content<'a> {
    pub attributes: IndexMap<Name, Use<'a>>,
    pub elements: Elements<'a>,
    pub text: Option<Type>,
    pub mixed: bool,
    pub any_attribute: bool,
}

impl Content<'_> {
    /// What an element with no type may hold.
    pub fn anything() -> Self {
        Self { mixed: true, any_attribute: true, elements: Elements::wildcard(), ..Self::default() }
    }
}

#[derive(Clone, Default)]
pub(super) struct Elements<'a> {
    pub uses: IndexMap<Name, Use<'a>>,
    pub wildcard: bool,
}

/// An element or attribute at one place in a type.
#[derive(Clone, Default)]
pub(super) struct Use<'a> {
    /// Attributes such as `xml:lang` have none.
    pub declaration: Option<&'a Tag>,
    pub description: &'a str,
    pub required: bool,
    pub list: bool,
    pub choice: Option<u32>,
    pub repeat: Option<u32>,
}

impl<'a> Use<'a> {
    fn of(declaration: &'a Tag, place: &'a Tag, required: bool) -> Self {
        let description = if place.description.is_empty() { &declaration.description } else { &place.description };
        Self { declaration: Some(declaration), description, required, ..Self::default() }
    }
}

impl<'a> Elements<'a> {
    fn wildcard() -> Self {
        Self { wildcard: true, ..Self::default() }
    }

    /// These, and then those.
    fn then(&mut self, next: Self) {
        self.wildcard |= next.wildcard;
        for (name, used) in next.uses {
            match self.uses.get_mut(&name) {
                Some(first) => (first.list, first.required) = (true, first.required || used.required),
                None => drop(self.uses.insert(name, used)),
            }
        }
    }

    /// These or those, in an order that suits both.
    fn or(&mut self, other: Self) {
        self.wildcard |= other.wildcard;
        for (name, used) in &mut self.uses {
            let twin = other.uses.get(name);
            used.required &= twin.is_some_and(|twin| twin.required);
            used.list |= twin.is_some_and(|twin| twin.list);
            used.choice = used.choice.filter(|_| twin.is_none_or(|twin| twin.choice == used.choice));
        }
        let mut place = self.uses.len();
        for (name, used) in other.uses.into_iter().rev() {
            match self.uses.get_index_of(&name) {
                Some(known) => place = place.min(known),
                None => drop(self.uses.shift_insert(place, name, Use { required: false, ..used })),
            }
        }
    }
}

pub(super) struct Contents<'a> {
    library: &'a Library,
    of_types: HashMap<*const Tag, Rc<Content<'a>>>,
    of_families: HashMap<*const Tag, Rc<Content<'a>>>,
    of_groups: HashMap<*const Tag, Elements<'a>>,
    last_number: u32,
}

impl<'a> Contents<'a> {
    pub fn new(library: &'a Library) -> Self {
        let (of_types, of_families, of_groups) = Default::default();
        Self { library, of_types, of_families, of_groups, last_number: 0 }
    }

    /// The type's own content, and as options all that `xsi:type` can bring in.
    pub fn of_family(&mut self, definition: &'a Tag) -> Result<Rc<Content<'a>>, Diagnostic> {
        if let Some(known) = self.of_families.get(&definition.id()) {
            return Ok(known.clone());
        }
        let mut shared = self.of_type(definition, 0)?;
        for heir in self.library.heirs_of(definition) {
            let (heir, content) = (self.of_type(heir, 0)?, Rc::make_mut(&mut shared));
            let xsi_type = Use { required: definition.is("abstract"), ..Use::default() };
            content.attributes.insert(Name { namespace: Some(XSI_NAMESPACE.into()), local: "type".into() }, xsi_type);
            for (name, used) in &heir.attributes {
                content.attributes.entry(name.clone()).or_insert(Use { required: false, ..used.clone() });
            }
            content.elements.or(heir.elements.clone());
            content.text = content.text.or(heir.text);
            content.mixed |= heir.mixed;
            content.any_attribute |= heir.any_attribute;
        }
        self.of_families.insert(definition.id(), shared.clone());
        Ok(shared)
    }

    fn of_type(&mut self, definition: &'a Tag, depth: usize) -> Result<Rc<Content<'a>>, Diagnostic> {
        if let Some(known) = self.of_types.get(&definition.id()) {
            return Ok(known.clone());
        }
        let derivation = definition.derivation();
        let mut content = derivation.map(|derivation| self.inherit(derivation, depth)).transpose()?.unwrap_or_default();
        let body = derivation.unwrap_or(definition);
        content.mixed |= definition.is("mixed") || definition.child(&["complexContent"]).is_some_and(|c| c.is("mixed"));
        if definition.child(&["simpleContent"]).is_some() {
            (content.text, content.mixed) = (content.text.or(Some(Type::Text)), false);
        }
        if let Some(particle) = body.child(&["sequence", "choice", "all", "group"]) {
            content.elements.then(self.of_particle(particle, depth + 1)?);
        }
        self.add_attributes(body, &mut content, &mut Vec::new())?;
        Ok(self.of_types.entry(definition.id()).or_insert(Rc::new(content)).clone())
    }

    /// What a type takes from its base. A restriction states its elements again, and keeps the attributes.
    fn inherit(&mut self, derivation: &'a Tag, depth: usize) -> Result<Content<'a>, Diagnostic> {
        let Some(name) = derivation.reference("base") else { return Ok(Content::default()) };
        let of_text = |text| Content { text: Some(text), ..Content::default() };
        let base = match name.is_in(XS) {
            _ if depth > MAX_DEPTH => return Err(derivation.too_deep()),
            true if name.local == "anyType" => Content::default(),
            true => of_text(simple::built_in(name)),
            false => match self.library.find(Kind::Type, name, derivation)? {
                base if base.kind == "complexType" => Content::clone(&*self.of_type(base, depth + 1)?),
                base => of_text(simple::type_of(self.library, base, 0)?),
            },
        };
        Ok(match &*derivation.kind {
            "extension" => base,
            _ => {
                let text = base.text.map(|text| simple::restricted(text, derivation));
                Content { attributes: base.attributes, text, ..Content::default() }
            }
        })
    }

    fn add_attributes(
        &self,
        body: &'a Tag,
        content: &mut Content<'a>,
        seen: &mut Vec<*const Tag>,
    ) -> Result<(), Diagnostic> {
        for tag in &body.children {
            let reference = tag.reference("ref");
            let kind = if tag.kind == "attribute" { Kind::Attribute } else { Kind::AttributeGroup };
            let declaration = || match reference.map(|name| (name, self.library.find(kind, name, tag))) {
                Some((name, Err(_))) if WELL_KNOWN.iter().any(|namespace| name.is_in(namespace)) => Ok(None),
                Some((_, found)) => found.map(Some),
                None => Ok(Some(tag)),
            };
            match &*tag.kind {
                "anyAttribute" => content.any_attribute = true,
                "attributeGroup" => match declaration()? {
                    Some(group) if seen.contains(&group.id()) => {}
                    Some(group) if seen.len() > 10 * MAX_DEPTH => return Err(group.too_deep()),
                    Some(group) => {
                        seen.push(group.id());
                        self.add_attributes(group, content, seen)?;
                    }
                    None => content.any_attribute = true,
                },
                "attribute" => {
                    let name = reference.cloned().unwrap_or_else(|| tag.full_name());
                    let required = tag.get("use") == Some("required");
                    let used = declaration()?.map_or(Use { required, ..Use::default() }, |d| Use::of(d, tag, required));
                    match tag.get("use") {
                        Some("prohibited") => content.attributes.shift_remove(&name),
                        _ => content.attributes.insert(name, used),
                    };
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn of_particle(&mut self, particle: &'a Tag, depth: usize) -> Result<Elements<'a>, Diagnostic> {
        let mut elements = match (&*particle.kind, particle.reference("ref")) {
            _ if depth > MAX_DEPTH => return Err(particle.too_deep()),
            _ if particle.get("maxOccurs") == Some("0") => Elements::default(),
            ("any", _) => Elements::wildcard(),
            ("element", Some(name)) => self.of_element(self.library.find(Kind::Element, name, particle)?, particle),
            ("element", None) => self.of_element(particle, particle),
            ("group", Some(name)) => self.of_group(self.library.find(Kind::Group, name, particle)?, depth)?,
            (kind, _) => {
                let parts = particle.children.iter().map(|part| self.of_particle(part, depth + 1));
                let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
                if kind == "choice" { self.one_of(parts) } else { all_of(parts) }
            }
        };
        let repeats = particle.get("maxOccurs").is_some_and(|most| most != "1");
        let in_turn = repeats && elements.uses.len() > 1 && elements.uses.values().any(|used| used.choice.is_none());
        let repeat = in_turn.then(|| self.number());
        for used in elements.uses.values_mut() {
            used.required &= particle.get("minOccurs") != Some("0");
            if repeats {
                (used.list, used.choice, used.repeat) = (true, None, repeat);
            }
        }
        Ok(elements)
    }

    fn of_group(&mut self, group: &'a Tag, depth: usize) -> Result<Elements<'a>, Diagnostic> {
        if !self.of_groups.contains_key(&group.id()) {
            let elements = self.of_particle(group, depth + 1)?;
            self.of_groups.insert(group.id(), elements);
        }
        Ok(self.of_groups[&group.id()].clone())
    }

    /// The element, or any of its substitution group.
    fn of_element(&mut self, declaration: &'a Tag, place: &'a Tag) -> Elements<'a> {
        let substitutes = self.library.heirs_of(declaration).into_iter().map(|heir| (heir, heir));
        let concrete = [(declaration, place)].into_iter().chain(substitutes).filter(|(tag, _)| !tag.is("abstract"));
        let alone = |(tag, place): (&'a Tag, _)| [(tag.full_name(), Use::of(tag, place, true))].into();
        self.one_of(concrete.map(|one| Elements { uses: alone(one), wildcard: false }).collect())
    }

    fn one_of(&mut self, mut branches: Vec<Elements<'a>>) -> Elements<'a> {
        if branches.len() > 1 {
            let choice = Some(self.number());
            // Elements that come together in a branch are not alternatives to each other.
            for branch in &mut branches {
                let first = branch.uses.first().and_then(|(_, used)| used.choice);
                if branch.uses.len() == 1 || (first.is_some() && branch.uses.values().all(|used| used.choice == first))
                {
                    branch.uses.values_mut().for_each(|used| used.choice = choice);
                }
            }
        }
        let mut branches = branches.into_iter();
        let mut all = branches.next().unwrap_or_default();
        branches.for_each(|branch| all.or(branch));
        all
    }

    fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }
}

fn all_of(parts: Vec<Elements>) -> Elements {
    let mut all = Elements::default();
    parts.into_iter().for_each(|part| all.then(part));
    all
}
