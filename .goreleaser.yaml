version: 2
project_name: overload

builds:
  - main: ./cmd/overload
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README*
      - docs/*
      - plans/*.yaml
      - schema/*.json
      - ci/run-plans.sh

checksum:
  name_template: checksums.txt

# Named here, since a clone's origin may be a mirror or a local path.
release:
  github: {owner: overload, name: overload}
