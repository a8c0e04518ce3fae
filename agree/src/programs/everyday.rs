//! More of the [grammar](super::grammar): the Rust that must be lowered.
//!
//! A `&` that is no variable has a space or a bracket after it.

pub const DECLARATIONS: [(&str, &str); 5] = [
    (
        "List",
        "type List = [%A; 6];\nconst TABLE: &[%A] = &[3, 1, 4, 1, 5];\nstatic GRID: [[u16; 3]; 2] = [[9, 2, 6], [5, 3, 5]];",
    ),
    (
        "Hit",
        "#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]\nstruct Hit { a: %A, front: bool, id: u8 }",
    ),
    (
        "Found",
        "#[derive(Clone, Copy)]\nstruct Leaf { b: %B, on: bool, a: %A }\ntype Found = Option<Leaf>;",
    ),
    (
        "Token",
        "#[derive(Clone, Copy, PartialEq)]\nenum Token { End, Byte(u8), Shorts([u16; 3]), Both(%A, bool), Word(u32), Deep(Option<i16>, %A) }",
    ),
    ("Bytes", "type Bytes = [u8; 7];"),
];

/// A value of each of those types, an expression for all of the variable `_`, and the type of that.
pub const VALUES: [(&str, &str, &str, &str); 5] = [
    ("List", "[1%A, 2, 3, 4, 5, 6]", "_", "[%A; 6]"),
    (
        "Hit",
        "Hit::default()",
        "(_.a, _.front, _.id)",
        "(%A, bool, u8)",
    ),
    (
        "Found",
        "None::<Leaf>",
        "_.map(|x| (x.a, x.b, x.on))",
        "Option<(%A, %B, bool)>",
    ),
    (
        "Token",
        "Token::End",
        "match _ { Token::End => 9, Token::Byte(x) => x as u32, Token::Shorts([x, y, z]) => (x ^ z) as u32 + y as u32 * 3, \
         Token::Both(x, y) => x as u32 ^ y as u32, Token::Word(x) => !x, Token::Deep(x, y) => x.unwrap_or(7) as u32 ^ y as u32 }",
        "u32",
    ),
    ("Bytes", "[7u8; 7]", "_", "[u8; 7]"),
];

pub const INTEGER: &[&str] = &[
    "$T.saturating_add($T)",
    "$T.saturating_sub($T)",
    "$T.saturating_mul($T)",
    "$T.checked_mul($T).unwrap_or($T)",
    "$T.overflowing_mul($T).0",
    "$T.wrapping_pow($u32 & 7)",
    "$T.checked_pow($u32 & 3).unwrap_or(1)",
    "%T::try_from($I).unwrap_or($T)",
    "%T::from_be_bytes($T.to_le_bytes())",
    "($T.to_be_bytes()[$u32 as usize % size_of::<%T>()] as %T)",
    "($T.cmp(& $T) as %T)",
    "[$T, $T, $T].into_iter().fold(0, %T::wrapping_add)",
    "(*[$T, $T].iter().max().unwrap())",
    "({ let (x, y) = ($T, $T); *(if $bool { & x } else { & y }) })",
    "({ let (x, y) = ($T, $T); [Some(& x), None, Some(& y)][$u32 as usize % 3].copied().unwrap_or(5) })",
    "({ let mut x = $T; let mut f = |y: %T| { x ^= y; x }; f($T); f(6) })",
    "(0..$u32 % 5).map(|x| x as %T).filter(|x| *x != 2).sum::<%T>()",
];

pub const OTHERS: &[(&str, &str)] = &[
    ("bool", "([$A, $A] == [$A, 1])"),
    ("bool", "$A.checked_mul($A).is_some()"),
    ("List", "[$A, $A, 1, $A, 2, 3]"),
    ("List", "$List.map(|x| x.rotate_left(1))"),
    (
        "List",
        "({ let x = $A; core::array::from_fn::<%A, 6, _>(|k| x ^ k as %A) })",
    ),
    ("A", "$List[$u32 as usize % 7]"),
    ("A", "$List.get($u32 as usize & 7).copied().unwrap_or($A)"),
    (
        "A",
        "$List[$u32 as usize % 4..$u32 as usize % 5 + 3].iter().fold(0, |s, x| s ^ x >> 1)",
    ),
    (
        "A",
        "$List.iter().rev().zip(TABLE).skip($u32 as usize & 3).fold(0 as %A, |s, (x, y)| s.wrapping_add(x.wrapping_mul(*y)))",
    ),
    (
        "A",
        "$List.windows($u32 as usize % 3 + 1).map(|w| w[0] ^ w[w.len() - 1]).max().unwrap()",
    ),
    (
        "A",
        "$List.chunks($u32 as usize % 4 + 1).map(|c| c[c.len() / 2]).min().unwrap()",
    ),
    (
        "A",
        "(match & $List[..$u32 as usize % 7] { [] => 0, [x] => *x, [x, .., y] => x ^ y })",
    ),
    (
        "A",
        "({ let x = $List; (if $bool { & x[2..] } else { & TABLE[..] })[$u32 as usize & 3] })",
    ),
    (
        "u32",
        "({ let y = $A; $List.iter().position(|x| *x > y).unwrap_or(9) as u32 })",
    ),
    (
        "u32",
        "($List.len() as u32 + GRID[$u32 as usize & 1][$u32 as usize % 3] as u32)",
    ),
    ("bool", "($List[1..] < $List[..$u32 as usize % 6])"),
    ("bool", "$List.contains(& $A)"),
    ("Hit", "(Hit { a: $A, front: $bool, id: $u32 as u8 })"),
    (
        "Hit",
        "(*[$Hit, $Hit].iter().min_by_key(|x| x.id).unwrap())",
    ),
    ("A", "$Hit.a"),
    ("bool", "($Hit < $Hit)"),
    ("bool", "($Hit == $Hit)"),
    ("Found", "Some(Leaf { b: $B, on: $bool, a: $A })"),
    ("Found", "$Found.filter(|x| x.on).or($Found)"),
    ("Found", "[$Found, $Found][$u32 as usize & 1]"),
    (
        "Found",
        "(if $bool { Some($Found) } else { None }).flatten()",
    ),
    ("A", "$Found.as_ref().map_or(2, |x| x.a)"),
    ("B", "$Found.or($Found).map_or($B, |x| x.b)"),
    ("Token", "Token::Byte($I as u8)"),
    ("Token", "Token::Shorts([$I as u16, 3, $I as u16])"),
    ("Token", "Token::Both($A, $bool)"),
    ("Token", "Token::Word($u32)"),
    ("Token", "Token::Deep($bool.then_some($I as i16), $A)"),
    ("Token", "[$Token, $Token, Token::End][$u32 as usize % 3]"),
    (
        "Token",
        "(if $bool { Ok($Token) } else { Err($u32) }).unwrap_or_else(Token::Word)",
    ),
    (
        "bool",
        "({ let (x, y) = ($Token, $Token); let both = [x, y]; both[0] == both[1] })",
    ),
    (
        "u32",
        "(match & $Token { Token::Shorts(x) => x[$u32 as usize % 3] as u32, Token::Deep(Some(x), _) => *x as u32, _ => 4 })",
    ),
    ("Bytes", "[$I as u8; 7]"),
    (
        "u32",
        "({ let k = $u32 as usize & 3; u32::from_le_bytes($Bytes[k..k + 4].try_into().unwrap()) })",
    ),
    ("u32", "$Bytes.iter().map(|x| u32::from(*x)).sum::<u32>()"),
    ("u32", "$UVec3[$u32 as usize % 3]"),
];

pub const STATEMENTS: &[&str] = &[
    "assert_ne!($u32 % 13, 5);",
    "&u32 = $u32.checked_sub($u32 & 1).expect(\"zero\");",
    "{ let (x, y) = ($A, $bool); let mut z = x; *(if y { &mut z } else { &mut &A }) ^= 5; &u32 ^= z as u32; }",
    "{ let mut x = $A; core::mem::swap(&mut x, &mut &A); &u32 ^= x as u32; }",
    "&List = $List;",
    "{ let (x, y) = ($u32 as usize % 6, $u32 as usize % 7); &List.swap(x, y); }",
    "{ let (x, y) = ($u32 as usize % 6, $A); &List[x..].fill(y); }",
    "{ let x = $u32 as usize % 7; &List[..x].reverse(); }",
    "{ let (x, y) = ($u32 as usize & 3, $u32 as usize % 3); &List.copy_within(x..x + 3, y); }",
    "{ let (x, y) = ($u32 as usize & 3, $List); &List[..x].copy_from_slice(& y[2..2 + x]); }",
    "{ let y = $A; for x in &List.iter_mut().step_by(2) { *x ^= y; } }",
    "{ let y = $u32 as usize % 6; let (x, z) = &List.split_at_mut(y); for (x, z) in x.iter_mut().zip(z) { *x ^= *z; *z ^= 1; } }",
    "&Hit = $Hit;",
    "&Hit.front = $bool;",
    "&Found = $Found;",
    "{ let y = $A; if let Some(x) = &mut &Found { x.a = y; x.on ^= true; } }",
    "{ let x = &Found.take(); &bool = x.is_none(); }",
    "&Token = $Token;",
    "{ let y = $u32; match &mut &Token { Token::Shorts(x) => x[y as usize % 3] ^= 7, Token::Deep(x, _) => *x = None, Token::Byte(x) => *x ^= 1, x => *x = Token::Word(y) } }",
    "{ let (x, y) = ($u32 as usize & 3, $u32); &Bytes[x..x + 4].copy_from_slice(& y.to_be_bytes()); }",
    "{ let (x, y) = ($u32 as usize & 7, $I as u8); if let Some(z) = &Bytes.get_mut(x) { *z = y; } }",
    "{ let (x, y) = ($u32 as usize % 3, $u32); &UVec3[x] = y; }",
];

pub const COMPOUND_STATEMENTS: &[&str] = &[
    "'l#: for @A in $List {\n$body}",
    "'l#: for @u32 in [$u32, $u32].iter().copied().chain(0..$u32 & 1) {\n$body}",
    "if let Some(Leaf { a: @A, .. }) = $Found {\n$block}",
    "match $Token {\nToken::Word(@u32) => {\n$block}\nToken::End => {\n$block}\n_ => {}\n}",
];

/// What only the entry point can do, with its buffers.
pub const WITH_BUFFERS: [&str; 2] = [
    "{ let (x, y) = ($u32, $u32 as usize % 4); for z in o[..y].iter_mut() { *z ^= x; } }",
    "{ let (x, y) = ([$u32, $u32], $bool); o[0] ^= (if y { & x[..] } else { & i[1..4] }).iter().fold(0, |s, z| s ^ z); }",
];
