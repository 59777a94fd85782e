FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /overload ./cmd/overload

# Not an empty image: CI jobs and the Kubernetes manifest need a shell, and https needs certificates.
FROM alpine:3.22
RUN apk add --no-cache bash ca-certificates && install -d -o 65532 -g 65532 /reports
COPY --from=build /overload /usr/local/bin/overload
COPY ci/run-plans.sh /usr/local/bin/overload-run-plans
USER 65532:65532
WORKDIR /reports
ENTRYPOINT ["overload"]
CMD ["--help"]
