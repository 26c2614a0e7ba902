//! Every finished experiment in one page: as self-contained HTML, and as Markdown for the docs.

use super::{Claim, Heading, data_address, write};
use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Deserialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const VERDICTS: &str = "Each verdict is computed from the results below, at the budget that they \
state. *Not tested* includes claims about long training that a short run missed.";
const FOR_THE_DOCS: &str = "`cargo xtask report --docs docs` writes this page from measured results; \
do not edit it. [experiments.md](experiments.md) says how to measure them.";

#[derive(Deserialize)]
struct Figure {
    file: PathBuf,
    restricted: bool,
}

/// What the report needs of `NAME.json`. Files from before there were figures lack both lists.
#[derive(Deserialize)]
struct Summary {
    #[serde(default)]
    figures: Vec<Figure>,
    #[serde(default)]
    claims: Vec<Claim>,
}

struct Page {
    experiment: Heading,
    markdown: String,
    summary: Summary,
}

/// An experiment's part of the whole, in Markdown.
struct Section {
    /// Its rows of the table of claims.
    claims: String,
    body: String,
}

/// The pages and figures in a folder of results.
pub struct Report {
    pages: Vec<Page>,
    /// Each figure's SVG, under its file's name.
    figures: HashMap<String, String>,
    /// All of them, with or without a page.
    experiments: Vec<Heading>,
    /// The experiments that were just passed over, each with the data set that it lacked.
    pub unavailable: Vec<(&'static str, String)>,
}

impl Report {
    pub fn read(folder: &Path, experiments: impl Iterator<Item = Heading>) -> Result<Self> {
        let read = |name: &str| {
            let path = folder.join(name);
            std::fs::read_to_string(&path).with_context(|| path.display().to_string())
        };
        let experiments = Vec::from_iter(experiments);
        let (mut pages, mut figures) = (Vec::new(), HashMap::new());
        for &experiment in &experiments {
            let json = format!("{}.json", experiment.name);
            if !folder.join(&json).exists() {
                continue;
            }
            let summary: Summary = serde_json::from_str(&read(&json)?)
                .with_context(|| folder.join(&json).display().to_string())?;
            for figure in &summary.figures {
                figures.insert(figure.name(), read(&figure.name())?);
            }
            pages.push(Page {
                experiment,
                markdown: read(&format!("{}.md", experiment.name))?,
                summary,
            });
        }
        ensure!(!pages.is_empty(), "{} holds no results; run `reproduce` first", folder.display());
        Ok(Self { pages, figures, experiments, unavailable: Vec::new() })
    }

    /// Writes one HTML file that refers to no other.
    pub fn write_html(&self, path: &Path) -> Result<()> {
        let markdown = self.markdown("", "");
        let mut anchors =
            [None].into_iter().chain(self.pages.iter().map(|page| Some(page.anchor())));
        let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES).map(|mut event| {
            match &mut event {
                Event::Html(text) | Event::InlineHtml(text) => return Event::Text(text.clone()),
                Event::Start(Tag::Image { dest_url, .. }) => {
                    let svg = self.figures.get(&**dest_url).map_or("", String::as_str);
                    *dest_url = data_address("image/svg+xml", svg.as_bytes()).into();
                }
                Event::Start(Tag::Heading {
                    level: pulldown_cmark::HeadingLevel::H2, id, ..
                }) => {
                    *id = anchors.next().flatten().map(Into::into);
                }
                _ => {}
            }
            event
        });
        let mut html = format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>deepdict: results</title>\n<style>\n{}</style>\n",
            include_str!("report.css")
        );
        pulldown_cmark::html::push_html(&mut html, events);
        write(path, html + "</html>\n")
    }

    /// Writes `results.md`, and its figures to `figures/`, without images of restricted data.
    ///
    /// An experiment that was not run keeps the section that it has there.
    pub fn write_docs(&self, folder: &Path) -> Result<()> {
        let figures = folder.join("figures");
        std::fs::create_dir_all(&figures).with_context(|| figures.display().to_string())?;
        let path = folder.join("results.md");
        let earlier = match path.exists() {
            true => std::fs::read_to_string(&path).with_context(|| path.display().to_string())?,
            false => String::new(),
        };
        let mut markdown = self.markdown(&format!("{FOR_THE_DOCS}\n\n"), &earlier);
        for figure in self.pages.iter().flat_map(|page| &page.summary.figures) {
            let (name, link) = (figure.name(), format!("]({})", figure.name()));
            if figure.restricted {
                markdown = markdown
                    .split("\n\n")
                    .filter(|block| !block.ends_with(&link))
                    .collect::<Vec<_>>()
                    .join("\n\n");
            } else {
                markdown = markdown.replace(&link, &format!("](figures/{name})"));
                write(&figures.join(&name), &self.figures[&name])?;
            }
        }
        write(&path, markdown.trim_end().to_owned() + "\n")
    }

    fn markdown(&self, preface: &str, earlier: &str) -> String {
        let mut text = format!("# Results\n\n{preface}## The papers' claims\n\n{VERDICTS}\n\n");
        text += "| Claim | Verdict | Evidence |\n|---|---|---|\n";
        let (mut bodies, mut missing) = (String::new(), Vec::new());
        for Heading { name, .. } in &self.experiments {
            let page = self.pages.iter().find(|page| page.experiment.name == *name);
            match page.map(Page::section).or_else(|| Section::find(name, earlier)) {
                Some(Section { claims, body }) => {
                    text += &claims;
                    bodies += &format!("\n## {}\n", body.trim_end());
                }
                None => missing.push(*name),
            }
        }
        if !missing.is_empty() {
            text +=
                &format!("\nNot run, so their claims are not listed: {}.\n", missing.join(", "));
        }
        for (name, data) in &self.unavailable {
            text += &format!("\n{name} was passed over, as {data} could not be had.\n");
        }
        text + &bodies
    }
}

impl Section {
    /// Takes an experiment's section back out of a whole page.
    fn find(name: &str, page: &str) -> Option<Self> {
        let (title, source) = (format!("{name}: "), format!("([{name}](#"));
        let body = page.split("\n## ").find(|body| body.starts_with(&title))?;
        let claims = page.split_inclusive('\n').filter(|row| row.contains(&source));
        Some(Self { claims: claims.collect(), body: body.into() })
    }
}

impl Figure {
    /// Its file's name alone, so that no results folder can point outside itself.
    fn name(&self) -> String {
        self.file.file_name().unwrap_or_default().to_string_lossy().into()
    }
}

impl Page {
    fn section(&self) -> Section {
        let source = format!("[{}](#{})", self.experiment.name, self.anchor());
        let claims = self.summary.claims.iter().map(|Claim { text, verdict, evidence }| {
            format!("| {text} | **{}** | {evidence} ({source}) |\n", verdict.words())
        });
        Section { claims: claims.collect(), body: self.markdown.trim_start_matches("# ").into() }
    }

    /// The name that Markdown viewers give its heading.
    fn anchor(&self) -> String {
        let heading = format!("{} {}", self.experiment.name, self.experiment.title).to_lowercase();
        heading.replace(' ', "-").chars().filter(|&c| c.is_alphanumeric() || c == '-').collect()
    }
}
