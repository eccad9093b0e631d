use std::io;

use anyhow::Result;
use bstr::ByteSlice;
use clap::CommandFactory;
use clap_complete::Shell;
use schemars::generate::SchemaSettings;

use super::{Cli, Context, Report};
use crate::policy::PolicyFile;
use crate::task::verify::ContractFile;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    product: Product,
}

#[derive(clap::Subcommand)]
enum Product {
    /// Completions for a shell
    Completions { shell: Shell },
    /// The man page, in roff
    Man,
    /// The JSON schema of a file that people write for guard
    Schema { file: File },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// guard.toml
    Policy,
    /// A task's contract, for `guard verify`
    Contract,
}

impl Args {
    pub fn run(self, _context: &Context) -> Result<Report> {
        let mut text = Vec::new();
        match self.product {
            Product::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "guard", &mut text),
            Product::Man => man_page(&mut text)?,
            Product::Schema { file } => {
                // The draft that editors' TOML support reads.
                let generator = SchemaSettings::draft07().into_generator();
                let schema = match file {
                    File::Policy => generator.into_root_schema_for::<PolicyFile>(),
                    File::Contract => generator.into_root_schema_for::<ContractFile>(),
                };
                serde_json::to_writer_pretty(&mut text, &schema)?;
            }
        }
        let text = String::from_utf8(text)?;
        Ok(Report::passed().out(&text).field("text", text))
    }
}

/// One page for every command, so that installing it is one redirection.
fn man_page(page: &mut Vec<u8>) -> Result<()> {
    let mut guard = Cli::command().disable_help_subcommand(true);
    // Subcommands are put together only when they are needed.
    guard.build();
    let man = clap_mangen::Man::new(guard.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    page.extend(b".SH COMMANDS\n");
    command_sections(&guard, "guard", page)?;
    page.extend(b".SH NOTES\n.nf\n");
    without_headings(page, |text| man.render_extra_section(text))
}

fn without_headings(page: &mut Vec<u8>, render: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<()> {
    let mut sections = Vec::new();
    render(&mut sections)?;
    page.extend(sections.lines_with_terminator().filter(|line| !line.starts_with(b".SH")).flatten());
    Ok(())
}

fn command_sections(parent: &clap::Command, parent_name: &str, page: &mut Vec<u8>) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{parent_name} {}", command.get_name());
        if command.has_subcommands() {
            command_sections(command, &name, page)?;
            continue;
        }
        let man = clap_mangen::Man::new(command.clone().bin_name(&name).disable_help_flag(true));
        page.extend(format!(".SS {name}\n").into_bytes());
        without_headings(page, |text| {
            man.render_synopsis_section(text)?;
            text.extend(b".PP\n");
            man.render_description_section(text)?;
            man.render_options_section(text)
        })?;
    }
    Ok(())
}
