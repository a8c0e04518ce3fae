//! Keeps a compare-exchange strong in WGSL.
//!
//! SPIR-V's fails only if the values differ. WGSL's may fail at any time, and naga then returns the old
//! value, which the shader takes for a success. This pass repeats it until it has succeeded or the values
//! differ.

use naga::{AtomicFunction, BinaryOperator, Block, Expression, Function, LocalVariable, Module};
use naga::{Span, Statement, Type, TypeInner, UniqueArena};

pub(super) fn retry(module: &mut Module) {
    for (_, function) in module.functions.iter_mut() {
        let mut body = std::mem::take(&mut function.body);
        retry_in(&mut body, function, &module.types);
        function.body = body;
    }
}

fn retry_in(block: &mut Block, function: &mut Function, types: &UniqueArena<Type>) {
    for statement in block.iter_mut() {
        let inner = match statement {
            Statement::Block(block) => vec![block],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop {
                body, continuing, ..
            } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter_mut().map(|it| &mut it.body).collect(),
            _ => {
                if let Some(repeated) = repeated(statement, function, types) {
                    *statement = repeated;
                }
                continue;
            }
        };
        (inner.into_iter()).for_each(|block| retry_in(block, function, types));
    }
}

/// The loop that replaces `statement`, if that is a compare-exchange.
fn repeated(
    statement: &Statement,
    function: &mut Function,
    types: &UniqueArena<Type>,
) -> Option<Statement> {
    let Statement::Atomic {
        pointer,
        fun: fun @ AtomicFunction::Exchange {
            compare: Some(expected),
        },
        value,
        result: Some(variable),
    } = *statement
    else {
        return None;
    };
    let expressions = &mut function.expressions;
    let Expression::AtomicResult { ty, .. } = expressions[variable] else {
        return None;
    };
    let TypeInner::Struct { members, .. } = &types[ty].inner else {
        return None;
    };
    // An expression may use only earlier ones. So the result becomes a variable, and the field that
    // naga reads from it becomes a load.
    let field = |base, index| Expression::AccessIndex { base, index };
    let read = expressions.fetch_if(|it| *it == field(variable, 0))?;
    let local = LocalVariable {
        name: None,
        ty: members[0].ty,
        init: None,
    };
    let local = function.local_variables.append(local, Span::UNDEFINED);
    let result = std::mem::replace(&mut expressions[variable], Expression::LocalVariable(local));
    expressions[read] = Expression::Load { pointer: variable };

    let result = expressions.append(result, Span::UNDEFINED);
    let first = expressions.len();
    let mut add = |expression| expressions.append(expression, Span::UNDEFINED);
    let binary = |op, left, right| Expression::Binary { op, left, right };
    let (old, exchanged) = (add(field(result, 0)), add(field(result, 1)));
    let differs = add(binary(BinaryOperator::NotEqual, old, expected));
    let condition = add(binary(BinaryOperator::LogicalOr, exchanged, differs));
    let body = vec![
        Statement::Atomic {
            pointer,
            fun,
            value,
            result: Some(result),
        },
        Statement::Emit(expressions.range_from(first)),
        Statement::Store {
            pointer: variable,
            value: old,
        },
        Statement::If {
            condition,
            accept: Block::from_vec(vec![Statement::Break]),
            reject: Block::new(),
        },
    ];
    Some(Statement::Loop {
        body: Block::from_vec(body),
        continuing: Block::new(),
        break_if: None,
    })
}
