//! A command's one list of a kind, read object by object while it arrives.
//!
//! kube holds each page several times over, which calls for small pages. But etcd's cost is mostly per page, and
//! decoding can overlap with the server's encoding only if it starts before the page is whole.

use std::{io, pin::Pin};

use futures::{AsyncRead, AsyncReadExt};
use kube::{
    api::ListParams,
    core::{ListMeta, Request},
};
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::task::JoinHandle;

use super::{Listing, Raw};

const LEAST_READ_BYTES: usize = 64 << 10;

type Body = Pin<Box<dyn AsyncRead + Send>>;

pub struct List<'a> {
    listing: &'a Listing,
    page_size: u32,
    page: Option<Page<Body>>,
    /// The request for the page after, so that the server reads etcd while this one is decoded.
    ahead: Option<(String, JoinHandle<kube::Result<Body>>)>,
    /// Of the last whole page.
    metadata: Option<ListMeta>,
}

impl<'a> List<'a> {
    /// A `page_size` of 0 asks for one page.
    pub fn new(listing: &'a Listing, page_size: u32) -> Self {
        Self { listing, page_size, page: None, ahead: None, metadata: None }
    }

    /// After an error or a cancellation, the next call starts the current page again.
    pub async fn next(&mut self) -> kube::Result<Option<Raw>> {
        loop {
            let mut page = match self.page.take() {
                Some(page) => page,
                None if self.metadata.as_ref().is_some_and(|last| next_token(last).is_none()) => return Ok(None),
                None => self.open_page().await?,
            };
            let Some(object) = page.next().await.map_err(kube::Error::ReadEvents)? else {
                self.metadata = Some(page.metadata);
                continue;
            };
            if self.ahead.is_none()
                && let Some(token) = next_token(&page.metadata)
            {
                let next_page = request(self.listing.clone(), self.page_size, Some(token.clone()));
                self.ahead = Some((token.clone(), tokio::spawn(next_page)));
            }
            self.page = Some(page);
            return Ok(Some(object));
        }
    }

    async fn open_page(&mut self) -> kube::Result<Page<Body>> {
        let wanted = self.metadata.as_ref().and_then(next_token);
        let body = match self.ahead.take().filter(|(token, _)| Some(token) == wanted) {
            Some((_, answer)) => answer.await.map_err(|error| kube::Error::Service(error.into()))?,
            None => request(self.listing.clone(), self.page_size, wanted.cloned()).await,
        };
        body.map(Page::new)
    }
}

fn next_token(metadata: &ListMeta) -> Option<&String> {
    metadata.continue_.as_ref().filter(|token| !token.is_empty())
}

async fn request(Listing { api, fields }: Listing, limit: u32, continue_token: Option<String>) -> kube::Result<Body> {
    let params = ListParams { field_selector: fields, limit: Some(limit), continue_token, ..Default::default() };
    let request = Request::new(api.resource_url()).list(&params).map_err(kube::Error::BuildRequest)?;
    Ok(Box::pin(api.into_client().request_stream(request).await?))
}

/// Steps over the punctuation of `{"metadata": …, "items": […]}`, and leaves every value to serde.
struct Page<R> {
    body: R,
    buffer: Vec<u8>,
    consumed: usize,
    is_in_items: bool,
    metadata: ListMeta,
}

impl<R: AsyncRead + Unpin> Page<R> {
    fn new(body: R) -> Self {
        Self { body, buffer: Vec::new(), consumed: 0, is_in_items: false, metadata: ListMeta::default() }
    }

    async fn next(&mut self) -> io::Result<Option<Raw>> {
        loop {
            match (self.peek().await?, self.is_in_items) {
                (b',', _) | (b'{', false) => self.consumed += 1,
                (b']', true) => {
                    self.consumed += 1;
                    self.is_in_items = false;
                }
                (_, true) => return self.value().await.map(Some),
                (b'}', false) => return Ok(None),
                (_, false) => self.field().await?,
            }
        }
    }

    async fn field(&mut self) -> io::Result<()> {
        let name: String = self.value().await?;
        if self.peek().await? == b':' {
            self.consumed += 1;
        }
        match (name.as_str(), self.peek().await?) {
            ("items", b'[') => {
                self.consumed += 1;
                self.is_in_items = true;
            }
            ("metadata", _) => self.metadata = self.value().await?,
            _ => _ = self.value::<IgnoredAny>().await?,
        }
        Ok(())
    }

    async fn peek(&mut self) -> io::Result<u8> {
        loop {
            match self.buffer.get(self.consumed) {
                Some(byte) if byte.is_ascii_whitespace() => self.consumed += 1,
                Some(byte) => return Ok(*byte),
                None => self.read_more().await?,
            }
        }
    }

    async fn value<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            let mut values = serde_json::Deserializer::from_slice(&self.buffer[self.consumed..]).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.consumed += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !error.is_eof() && !self.ends_in_number() => return Err(error.into()),
                _ => {}
            }
            self.read_more().await?;
        }
    }

    /// serde calls a number that is cut after its sign, point or exponent invalid, and not incomplete.
    fn ends_in_number(&self) -> bool {
        self.buffer.last().is_some_and(|byte| b"-+.eE".contains(byte))
    }

    /// Doubles what is unconsumed, so that a large object is not parsed over and over.
    async fn read_more(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        let wanted = self.buffer.len().max(LEAST_READ_BYTES) as u64;
        match (&mut self.body).take(wanted).read_to_end(&mut self.buffer).await? {
            0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the list was cut off")),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;

    const ITEM: &str = r#"{"metadata": {"name": "é\"]}\u00e9"}, "n": [-1.5e+3, true, null]}"#;

    fn read(text: &[u8]) -> io::Result<(Vec<String>, Option<String>)> {
        let (mut page, mut items) = (Page::new(text), Vec::new());
        while let Some(item) = block_on(page.next())? {
            items.push(item.json().to_owned());
        }
        Ok((items, page.metadata.continue_))
    }

    #[test]
    fn a_page_reads_alike_wherever_its_chunks_end() {
        let built_in = format!(r#"{{"kind":"PodList","metadata":{{"continue":"next"}},"items":[{ITEM},{ITEM}]}}"#);
        let custom = format!("{{ \"items\" : [\n{ITEM} ,\n{ITEM}\n], \"metadata\": {{\"continue\": \"next\"}}\n}}\n");
        for page in [built_in, custom] {
            for cut in 0..page.len() {
                let padded = " ".repeat(LEAST_READ_BYTES - cut) + &page;
                assert_eq!(read(padded.as_bytes()).unwrap(), (vec![ITEM.to_owned(); 2], Some("next".into())), "{cut}");
            }
        }
    }

    #[test]
    fn an_empty_list_may_have_null_for_its_items() {
        assert_eq!(read(br#"{"items":null,"metadata":{}}"#).unwrap(), (Vec::new(), None));
    }

    #[test]
    fn a_page_that_is_cut_off_or_no_list_is_an_error() {
        let page = format!(r#"{{"metadata":{{}},"items":[{ITEM}]}}"#);
        (0..page.len()).for_each(|cut| assert!(read(&page.as_bytes()[..cut]).is_err(), "{cut}"));
        assert!(read(b"<html>Sign in</html>").is_err());
    }
}
