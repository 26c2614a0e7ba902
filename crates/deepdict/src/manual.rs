//! Makes doctests of the manual's Rust programs.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    classifiers: "docs/classifiers.md",
    coders: "docs/coders.md",
    data: "docs/data.md",
    learners: "docs/learners.md",
    library: "docs/library.md",
    robustness: "docs/robustness.md",
    scale: "docs/scale.md",
}
