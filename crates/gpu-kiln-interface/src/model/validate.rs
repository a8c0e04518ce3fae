//! The bounds that the rest of the crate relies on, checked wherever an interface comes in.

use std::collections::BTreeSet;

use super::{EntryPoint, Interface, Type};
use crate::Error;
use crate::limits::{self, Budget};

impl Interface {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let count = self.entry_points.len();
        limits::check("the number of entry points", count, limits::ENTRY_POINTS)?;
        let mut budget = Budget::default();
        let lists = [
            &self.capabilities,
            &self.configured_capabilities,
            &self.extensions,
        ];
        for name in lists.into_iter().flatten() {
            budget.spend(name)?;
        }
        let mut seen = BTreeSet::new();
        for entry in &self.entry_points {
            if !seen.insert((entry.stage, &entry.name)) {
                return Err(Error::InvalidInterface(format!(
                    "two {} entry points are named {:?}",
                    entry.stage, entry.name
                )));
            }
            validate_entry(entry, &mut budget)?;
        }
        Ok(())
    }
}

fn validate_entry(entry: &EntryPoint, budget: &mut Budget) -> Result<(), Error> {
    budget.spend(&entry.name)?;
    entry.modes.iter().try_for_each(|mode| budget.spend(mode))?;

    let mut variables = Vec::new();
    let blocks = entry.push_constants.iter().chain(&entry.shader_record);
    variables.extend(blocks.map(|block| (&block.name, Some(&block.ty))));
    let varyings = entry.inputs.iter().chain(&entry.outputs);
    variables.extend(varyings.map(|varying| (&varying.name, Some(&varying.ty))));
    variables.extend(entry.payloads.iter().map(|p| (&p.name, Some(&p.ty))));
    variables.extend(entry.spec_constants.iter().map(|c| (&c.name, None)));
    let bindings = entry.bindings.iter();
    variables.extend(bindings.map(|binding| (&binding.name, binding.resource.buffer_type())));
    let what = "the number of an entry point's variables";
    limits::check(what, variables.len(), limits::VARIABLES)?;

    for (name, ty) in variables {
        budget.spend(name)?;
        if let Some(ty) = ty {
            validate_type(ty, 0, budget)?;
        }
    }
    Ok(())
}

fn validate_type(ty: &Type, depth: usize, budget: &mut Budget) -> Result<(), Error> {
    limits::check("the nesting of types", depth, limits::TYPE_DEPTH)?;
    let side = |count: &u32| (2..=16).contains(count);
    match ty {
        Type::Scalar { .. } => {}
        Type::Vector { length, .. } if side(length) => {}
        Type::Matrix { columns, rows, .. } if side(columns) && side(rows) => {}
        Type::Vector { .. } | Type::Matrix { .. } => {
            return Err(Error::InvalidInterface(format!("there is no type {ty}")));
        }
        Type::Array {
            element, stride, ..
        } => {
            limits::check("an array's stride", *stride as usize, limits::TYPE_BYTES)?;
            budget.spend("")?;
            validate_type(element, depth + 1, budget)?;
        }
        Type::Struct { name, fields } => {
            budget.spend(name)?;
            for field in fields {
                budget.spend(&field.name)?;
                validate_type(&field.ty, depth + 1, budget)?;
            }
        }
    }
    let size = ty.size() as usize;
    limits::check("a type's size in bytes", size, limits::TYPE_BYTES)
}
