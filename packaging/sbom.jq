# Makes a CycloneDX document of lines "PACKAGE VERSION ARCHITECTURE SOURCE", for scripts/release.
# $distro is such as "debian-12".

def component:
  split(" ") as [$package, $release, $arch, $source]
  | "pkg:deb/\($distro | split("-")[0])/\($package | @uri)@\($release | @uri)" as $base
  | "\($base)?arch=\($arch)&distro=\($distro)&upstream=\($source | @uri)" as $purl
  | {type: "library", "bom-ref": $purl, name: $package, version: $release, purl: $purl};

[inputs | component] as $components
| {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: {
      component: {
        type: "application",
        "bom-ref": $name,
        name: $name,
        version: $version,
        properties: [{name: "commit", value: $commit}]
      }
    },
    components: $components,
    dependencies: [{ref: $name, dependsOn: [$components[]["bom-ref"]]}]
  }
