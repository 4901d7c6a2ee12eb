# From source:                 docker build -t localhost/podfit:0.1.0 .
# From a static dist/podfit:   docker build -t localhost/podfit:0.1.0 --build-arg BINARY=prebuilt .
ARG BINARY=source

FROM docker.io/library/rust:1.95-bookworm AS source
WORKDIR /src
COPY . .
RUN cargo rustc --release --locked --bin podfit -- -C target-feature=+crt-static \
    && cp target/release/podfit /podfit

FROM scratch AS prebuilt
COPY dist/podfit /podfit

FROM ${BINARY} AS binary

FROM scratch
LABEL org.opencontainers.image.title="podfit" \
      org.opencontainers.image.description="Says why a Kubernetes pod is not scheduled" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binary /podfit /podfit
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/podfit"]
CMD ["controller"]
