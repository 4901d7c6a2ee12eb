//! `podfit snapshot`.

use std::io::{self, BufWriter, Write};

use jiff::Timestamp;

use super::{Error, output::tell, progress};
use crate::{
    k8s::Key,
    render,
    sources::{
        client::{Connection, DEFAULT_AUTOSCALER_STATUS, parse_key},
        live::{self, Listed, Lister},
        snapshot::Encoder,
    },
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  podfit snapshot > cluster.json && podfit explain -f cluster.json")]
pub struct Options {
    /// Where to read the kinds that you may not list in all namespaces [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The ConfigMap in which cluster-autoscaler writes its status
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = DEFAULT_AUTOSCALER_STATUS, value_parser = parse_key)]
    autoscaler_status: Key,
}

pub async fn run(options: &Options, connection: &Connection) -> Result<(), Error> {
    let server = connection.connect().await?;
    let lister = Lister {
        server: &server,
        namespace: options.namespace.as_deref().unwrap_or(server.client.default_namespace()),
        autoscaler_status: &options.autoscaler_status,
        progress: progress::of_cluster(),
    };
    match write(&lister).await {
        Ok(listed) => tell(&(render::failures(&listed.failures) + &render::lacking_kinds(&listed.kinds))),
        Err(live::Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

async fn write(lister: &Lister<'_>) -> Result<Listed, live::Error> {
    let mut output = BufWriter::new(io::stdout().lock());
    let mut put = |json: serde_json::Result<String>| output.write_all(render::inert_json(json?).as_bytes());
    let (mut encoder, header) = Encoder::start(lister.server.version, Timestamp::now()).map_err(io::Error::from)?;
    put(Ok(header))?;
    let listed = lister.list_all(&mut |object| put(encoder.item(&object))).await?;
    put(encoder.end(&listed.kinds))?;
    output.flush()?;
    Ok(listed)
}
