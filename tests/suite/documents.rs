//! The README and the docs hold: their commands run, their links lead somewhere, and the table of
//! modules describes the code.

use std::fs;
use std::path::PathBuf;

use crate::support::{Scratch, files_under, project};

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// Follows a page in this folder, and counts the commands. A TOML block that starts with a file's
/// name is saved. What builds or installs cannot run inside a test, so CI must have that very line.
fn follow(page: &str, scratch: &Scratch) -> usize {
    let (page, ci) = (
        fs::read_to_string(project(page)).unwrap(),
        fs::read_to_string(project(".ci/run")).unwrap(),
    );
    let mut commands = 0;
    for (language, text) in blocks(&page) {
        if let Some(name) = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# "))
            .filter(|name| name.ends_with(".toml"))
        {
            scratch.write(name, text);
        }
        for line in text
            .lines()
            .filter(|_| language == "sh")
            .map(|line| line.split(" #").next().unwrap().trim())
        {
            match line
                .strip_prefix("offersim ")
                .or_else(|| line.strip_prefix("cargo run --release -- "))
            {
                // The quotes only keep a shell from expanding a `*`.
                Some(arguments) => drop(scratch.run_line(&arguments.replace('\'', "")).exits(0)),
                None => assert!(ci.contains(line), "nothing runs `{line}`"),
            }
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_tutorial_works_in_an_empty_folder() {
    let scratch = Scratch::new();
    assert!(follow("docs/tutorial.md", &scratch) >= 10);
    for made in ["out/shared/report.html", "out/limits/cells.csv", "out/operator-race/summary.json"]
    {
        assert!(scratch.path(made).is_file(), "{made}");
    }
}

#[test]
fn the_readmes_commands_work_and_draw_the_figures() {
    let scratch = Scratch::new();
    scratch.write("scenarios/first.toml", fs::read(project("scenarios/first.toml")).unwrap());
    assert!(follow("README.md", &scratch) >= 2);
    assert!(scratch.read("out/first/figures/shares.svg").contains("analytics"));
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let pages = files_under(&project("docs"), "md");
    let readme = fs::read_to_string(project("README.md")).unwrap();
    for page in &pages {
        assert!(
            readme.contains(&format!("(docs/{})", page.file_name().unwrap().display())),
            "{page:?}"
        );
    }
    for page in pages.into_iter().chain([project("README.md"), project("results/README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let prose = text.split('`').step_by(2);
        let targets = prose
            .flat_map(|part| part.split("](").skip(1))
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.starts_with("http")) {
            assert!(page.parent().unwrap().join(target).exists(), "{page:?} links to {target}");
        }
    }
}

#[test]
fn a_module_uses_only_those_above_it_in_the_architectures_table() {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let table = page.split("## ").find(|section| section.starts_with("Modules")).unwrap();
    let modules: Vec<_> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let folders = fs::read_dir(project("src"))
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().path().is_dir())
        .filter(|entry| entry.as_ref().unwrap().file_name() != "api");
    assert_eq!(folders.count(), modules.len());
    for (rank, module) in modules.iter().enumerate() {
        let is_test = |file: &PathBuf| {
            file.strip_prefix(project("src"))
                .unwrap()
                .iter()
                .any(|part| part == "tests" || part == "tests.rs")
        };
        for file in files_under(&project("src").join(module), "rs")
            .into_iter()
            .filter(|file| !is_test(file))
        {
            let text = fs::read_to_string(&file).unwrap();
            let code = text
                .split("\nmod tests {")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            for line in code {
                assert!(
                    !line.contains("use crate::{"),
                    "{file:?}: name each module in its own `use`"
                );
                let below = modules[rank + 1..].iter().find(|below| {
                    ["::", ";"].iter().any(|end| line.contains(&format!("crate::{below}{end}")))
                });
                assert_eq!(below, None, "{file:?}: {line}");
            }
        }
    }
}
