#!/usr/bin/env bash
# Builds the Dockerfile and uses the image, with no Docker engine and no image registry.
# Run it as root on Debian 12 or later, with buildah, debootstrap, iproute2 and curl.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
network=eigendigits-$$
store=(--root "$scratch/images" --runroot "$scratch/run" --storage-driver vfs)
export BUILDAH_ISOLATION=chroot

clean_up() {
    ip netns pids "$network" | xargs --no-run-if-empty kill || true
    wait
    ip netns delete "$network"
    rm -rf --one-file-system "$scratch"
}
step() { printf '\n== %s\n' "$*"; }
fail() { echo "image check failed: $*" >&2 && exit 1; }
pip_setting() { python3 -m pip config list | sed -n "s/^[^=]*\.$1='\(.*\)'$/\1/p" | sed -n 1p; }
# A network with only loopback: port 8000 is free there, and nothing can be downloaded.
offline() { ip netns exec "$network" "$@"; }
inside() { offline buildah "${store[@]}" run "$container" -- "$@"; }
configured() { buildah "${store[@]}" inspect --type image --format "$1" eigendigits; }
words() { configured "{{range .Docker.Config.$1}}{{println .}}{{end}}" | grep .; }

ip netns add "$network"
trap clean_up EXIT
offline ip link set lo up
chmod a+x "$scratch"

step "A stand-in base, from this machine's Debian mirror and with its pip index"
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016  # apt fills in $(REPO_URI)
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $suite" | sed -n 1p)
debootstrap --variant=minbase --include=python3-venv "$suite" "$scratch/base" ${mirror:+"$mirror"} \
    >"$scratch/log" || fail "$(tail "$scratch/log")"
rm "$scratch"/base/var/cache/apt/archives/*.deb
echo '[global]' >"$scratch/base/etc/pip.conf"
for name in index-url proxy trusted-host; do
    value=$(pip_setting $name)
    [[ -z $value ]] || echo "$name = $value" >>"$scratch/base/etc/pip.conf"
done
if certificates=$(pip_setting cert) && [[ $certificates ]]; then
    cp "$certificates" "$scratch/base/etc/pip.pem"
    echo 'cert = /etc/pip.pem' >>"$scratch/base/etc/pip.conf"
fi
container=$(buildah "${store[@]}" from scratch)
buildah "${store[@]}" add --quiet "$container" "$scratch/base" /
buildah "${store[@]}" config --env PATH=/usr/sbin:/usr/bin "$container"
buildah "${store[@]}" commit --quiet --rm "$container" stand-in

step "The build"
buildah "${store[@]}" build --pull-never --format docker --build-arg BASE=localhost/stand-in \
    --tag eigendigits .
container=$(buildah "${store[@]}" from --pull-never eigendigits)

step "Its own user, who cannot change the code; no compiler or HEIC library"
[[ $(inside id -un) == eigendigits ]] || fail "it runs as another user"
found=$(inside find /opt /usr /cache -mindepth 1 \
    '(' -writable ! -type l -o -path '*/bin/*cc' -o -name 'pillow_heif*' ')')
[[ -z $found ]] || fail "it holds $found"

step "Its command, until its health check passes"
mapfile -t command < <(words Entrypoint && words Cmd)
mapfile -t health < <(words Healthcheck.Test | tail -n +2)
inside "${command[@]}" &
server=$! started=$SECONDS
until offline curl --silent --noproxy '*' --output /dev/null http://127.0.0.1:8000/healthz; do
    kill -0 $server && ((SECONDS - started < 600)) || fail "the service did not start"
    sleep 1
done
inside "${health[@]}"
echo "healthy after $((SECONDS - started)) s"

step "MNIST's first test image, a 7"
inside tee /data/mnist.npz <tests/fixtures/mnist.npz >/dev/null
inside python -c '
import httpx, numpy
image = numpy.load("/data/mnist.npz")["x_test"][0].tolist()
with httpx.Client(base_url="http://127.0.0.1:8000", trust_env=False) as client:
    client.get("/page/page.js").raise_for_status()
    print(answer := client.post("/classify", json={"image": image}).json())
assert answer["label"] == "7"'

step "All of that ran on baked kernels"
found=$(inside find /cache -name '*.nbc')
[[ -z $found ]] || fail "it compiled $found"

step "gRPC's health service"
inside python -c '
import grpc
from grpc_health.v1 import health_pb2 as health, health_pb2_grpc
channel = grpc.insecure_channel("127.0.0.1:8001", [("grpc.enable_http_proxy", 0)])
reply = health_pb2_grpc.HealthStub(channel).Check(health.HealthCheckRequest())
assert reply.status == reply.SERVING'

step "The trainer, which writes to the registry"
inside eigendigits train /data/mnist.npz --recipe eigendigits --name trained
inside eigendigits models verify trained

step "The image works"
