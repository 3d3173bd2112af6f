# From the top of the tree: docker build -f deploy/Dockerfile -t apiserver-log-exporter:0.2.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
ARG EXPORTER_REVISION=unknown
RUN deploy/build-static /apiserver-log-exporter

FROM scratch
COPY --from=build /apiserver-log-exporter /apiserver-log-exporter
# For collectors behind https.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
USER 65532:65532
EXPOSE 10171
ENTRYPOINT ["/apiserver-log-exporter"]
CMD ["run"]
