//! Keeps uniform built-ins uniform in WGSL.
//!
//! naga copies each input to a private variable, and calls the SPIR-V entry function from a wrapper.
//! WGSL takes every private variable to differ between threads, so a barrier under a condition on
//! `workgroup_id` would be refused. This pass hands such built-ins over as arguments instead.

use naga::{Binding, BuiltIn, Expression, Function, FunctionArgument, GlobalVariable, Handle};
use naga::{LocalVariable, Module, Span, Statement};

pub(super) fn pass_as_arguments(module: &mut Module) {
    for entry in &mut module.entry_points {
        let wrapper = &mut entry.function;
        let copies: Vec<_> = wrapper
            .body
            .iter()
            .filter_map(|it| uniform_copy(wrapper, it))
            .collect();
        for statement in wrapper.body.iter_mut() {
            let Statement::Call {
                function,
                arguments,
                ..
            } = statement
            else {
                continue;
            };
            for (variable, value) in &copies {
                let ty = module.global_variables[*variable].ty;
                if take_as_argument(&mut module.functions[*function], *variable, ty) {
                    arguments.push(*value);
                }
            }
        }
    }
}

/// The variable and the value of a statement that stores a uniform built-in.
fn uniform_copy(
    wrapper: &Function,
    statement: &Statement,
) -> Option<(Handle<GlobalVariable>, Handle<Expression>)> {
    let Statement::Store { pointer, value } = *statement else {
        return None;
    };
    let (Expression::GlobalVariable(variable), Expression::FunctionArgument(index)) =
        (&wrapper.expressions[pointer], &wrapper.expressions[value])
    else {
        return None;
    };
    let is_uniform = matches!(
        wrapper.arguments[*index as usize].binding,
        Some(Binding::BuiltIn(
            BuiltIn::WorkGroupId
                | BuiltIn::NumWorkGroups
                | BuiltIn::SubgroupSize
                | BuiltIn::NumSubgroups
        ))
    );
    is_uniform.then_some((*variable, value))
}

/// Makes `function` use a local copy of a new argument in place of `variable`, if it uses that.
fn take_as_argument(
    function: &mut Function,
    variable: Handle<GlobalVariable>,
    ty: Handle<naga::Type>,
) -> bool {
    let used = Expression::GlobalVariable(variable);
    let Some(pointer) = function.expressions.fetch_if(|it| *it == used) else {
        return false;
    };
    let local = LocalVariable {
        name: None,
        ty,
        init: None,
    };
    let local = function.local_variables.append(local, Span::UNDEFINED);
    function.expressions[pointer] = Expression::LocalVariable(local);
    let argument = Expression::FunctionArgument(function.arguments.len() as u32);
    function.arguments.push(FunctionArgument {
        name: None,
        ty,
        binding: None,
    });
    let value = function.expressions.append(argument, Span::UNDEFINED);
    let store = naga::Block::from_vec(vec![Statement::Store { pointer, value }]);
    function.body.splice(0..0, store);
    true
}
