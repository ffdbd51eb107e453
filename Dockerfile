# The controller's image:           docker build --tag node-lifecycle-controller .
# The same with fence agents:       docker build --build-arg VARIANT=--fence-agents .
# A place for the demo and tests:   docker build --target development --tag nlc-dev .

FROM debian:12-slim AS toolchain
WORKDIR /src
# Git tells --version the commit.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
COPY scripts/common.sh scripts/packages.sh scripts/setup scripts/
RUN scripts/setup build

FROM toolchain AS development
RUN scripts/setup test
COPY scripts/control-plane scripts/
RUN scripts/control-plane
COPY . .
CMD ["scripts/demo"]

FROM toolchain AS build
COPY . .
ARG VARIANT
RUN scripts/build && scripts/setup release && scripts/image $VARIANT --root build/bin /image

FROM scratch
COPY --from=build /image /
LABEL org.opencontainers.image.title=node-lifecycle-controller
USER 65532:65532
ENV PATH=/usr/bin
ENTRYPOINT ["/usr/bin/node-lifecycle-controller"]
