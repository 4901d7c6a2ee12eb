# From source:                 docker build -t localhost/podfit:0.2.0 .
# From a static dist/podfit:   docker build -t localhost/podfit:0.2.0 --build-arg BINARY=prebuilt .
#
# Podman 4.3 overlooks the default below, and needs --build-arg BINARY=source.
# It builds for the platform that it runs on, amd64 or arm64. Some builders run every stage, used or not, so no stage
# may need a file that only the other way has.
ARG BINARY=source

FROM docker.io/library/rust:1.95-bookworm AS source
WORKDIR /src
COPY . .
RUN scripts/release.sh binary

FROM scratch AS prebuilt
COPY . /src

FROM ${BINARY} AS binary

FROM scratch
LABEL org.opencontainers.image.title="podfit" \
      org.opencontainers.image.description="Says why a Kubernetes workload lacks its pods" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binary /src/dist/podfit /podfit
# Huge pages for the heap, where the kernel gives them on request. An analysis reads the model with cold caches.
ENV GLIBC_TUNABLES=glibc.malloc.hugetlb=1
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/podfit"]
CMD ["controller"]
