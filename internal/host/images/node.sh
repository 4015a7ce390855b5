#!/bin/sh
# Turns a Debian root into a kind node. mmdebstrap runs it with the root as its argument.
# STAGE holds kind's files, the programs, and the images that kubeadm will ask for.
set -eu
root=$1

cp -R --no-preserve=mode "$STAGE/kind/." "$root/"
chmod 755 "$root"/usr/local/bin/* "$root"/kind/bin/*
cp "$STAGE"/bin/* "$root/usr/bin/"
ln -s /usr/bin/containerd "$root/usr/local/bin/containerd"
[ -e "$root/sbin/init" ] || ln -s /lib/systemd/systemd "$root/sbin/init"
mkdir -p "$root/etc/kubernetes/manifests" "$root/kind/manifests" "$root/opt/cni"
ln -s /usr/lib/cni "$root/opt/cni/bin"
printf '%s' "$KUBERNETES_VERSION" >"$root/kind/version"
cat >"$root/kind/manifests/default-storage.yaml" <<'YAML'
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard}
provisioner: kubernetes.io/no-provisioner
YAML

# CAPD's preflight check wants forwarding on.
echo 'net.ipv4.ip_forward=1' >"$root/etc/sysctl.d/20-forward.conf"
echo 'ReadKMsg=no' >>"$root/etc/systemd/journald.conf"

# Nothing may raise a limit or lower an OOM score, since some hosts lack CAP_SYS_RESOURCE.
sed -i -e '/base_runtime_spec/d' -e 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' \
  -e "s|sandbox_image = .*|sandbox_image = \"$PAUSE_IMAGE\"|" "$root/etc/containerd/config.toml"
sed -i -e '/^Limit/d' -e '/^OOMScoreAdjust/d' "$root/etc/systemd/system/containerd.service"
sed -i 's/^KUBELET_EXTRA_ARGS=.*/& --oom-score-adj=0/' "$root/etc/default/kubelet"

# Of Debian's units, only those that a container needs.
for target in multi-user local-fs basic; do rm -f "$root/lib/systemd/system/$target.target.wants"/*; done
rm -f "$root"/etc/systemd/system/*.wants/* "$root/lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service"
chroot "$root" systemctl enable kubelet containerd undo-mount-hacks
chroot "$root" systemctl mask systemd-binfmt

# The images are unpacked now, since importing them would cost every node 12 s at boot.
printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >"$root/tmp/import.toml"
chroot "$root" containerd --config /tmp/import.toml --log-level error &
containerd=$!
trap 'kill "$containerd"; wait "$containerd" || true; rm -rf "$root/tmp/import.toml" "$root/run/containerd"' EXIT
chroot "$root" ctr --connect-timeout 60s --namespace k8s.io images import - <"$STAGE/images.tar"
