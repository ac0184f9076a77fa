# shellcheck shell=bash
# `cluster node ...`: a second kubelet for the running cluster, with a containerd, files and namespaces of its own.
#
# Its PID namespace lies inside the cluster's, so `cluster down` ends it. Neither kubelet manages cgroups
# (`cgroupsPerQOS: false`), and each containerd touches only those named after its own containers.
# The first node routes for it, so one kube-proxy serves both.

SECOND=node2
SECOND_IP=10.88.0.2
# As in second-bridge.conflist. It lies within the nodes' network, to which every pod has a route.
SECOND_PODS=10.88.0.128/25
SECOND_STATE=$STATE/$SECOND
SECOND_TAINT=test-cluster/second-node:NoSchedule

# The network outlives the node's processes, so packets to a dead node vanish, and no error comes back.
network_file() { echo "/proc/$(init_pid)/root$SECOND_STATE/network"; }
on_network() { nsenter --net="$(network_file)" "$@"; }

make_network() {
  [[ -e $SECOND_STATE/connected ]] && return
  touch "$SECOND_STATE/network"
  inside --mount --pid unshare --net="$SECOND_STATE/network" true
  on_network ip link add uplink type veth peer name $SECOND netns "$(init_pid)"
  inside --net ip -batch - <<IP
link set $SECOND up
route add $SECOND_IP dev $SECOND src $NODE_IP
route add $SECOND_PODS via $SECOND_IP dev $SECOND src $NODE_IP onlink
IP
  on_network ip -batch - <<IP
link set lo up
link set uplink up
address add $SECOND_IP peer $NODE_IP dev uplink
route add default via $NODE_IP
IP
  on_network iptables --new-chain CUT
  for chain in INPUT FORWARD OUTPUT; do on_network iptables --append $chain --jump CUT; done
  touch "$SECOND_STATE/connected"
}

cut_off() { for way in in out; do on_network iptables --wait --append CUT --$way-interface uplink --jump DROP; done; }
reconnect() { on_network iptables --wait --flush CUT; }

boot() {  # PID 1 of the node's namespaces
  STATE=$SECOND_STATE && cd "$STATE"
  hostname $SECOND
  rm -rf root/var/lib/cni  # The addresses of pods that died with the node.
  prepare_node second-bridge.conflist
  daemon kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override $SECOND --node-ip $SECOND_IP \
    --register-with-taints $SECOND_TAINT
  while sleep 3600; do :; done
}

second_is_up() { STATE=$SECOND_STATE is_up; }
# The recorded process is nsenter, whose child is unshare.
second_pid() { pgrep -P "$(STATE=$SECOND_STATE init_pid)"; }
second_images() { nsenter -t "$(second_pid)" --net --mount --pid ctr -n k8s.io images "$@"; }

copy_images() {  # copy_images IMAGE...; from the first node
  local present; present=$(second_images list -q)
  for image; do
    grep -qxF "$image" <<<"$present" || images export - "$image" | second_images import - >/dev/null
  done
}

power_on() {
  mkdir -p "$SECOND_STATE/log"
  make_network
  reconnect
  if ! second_is_up; then
    sed "s/127.0.0.1/$NODE_IP/" "$STATE/kubeconfig" >"$SECOND_STATE/kubeconfig"
    setsid nsenter -t "$(init_pid)" --pid --net="$(network_file)" \
      unshare --mount --uts --ipc --pid --kill-child --mount-proc \
      "$HERE/cluster" node boot </dev/null >"$SECOND_STATE/log/init.log" 2>&1 &
    echo $! >"$SECOND_STATE/pid"
  fi
  wait_for 180 on_network curl -fsS http://127.0.0.1:10248/healthz
  copy_images localhost/pause:1 docker.io/library/busybox:1.36
  wait_for 180 inside --net "$HERE/cluster" node is-ready
}

power_off() {
  second_is_up || return 0
  cut_off  # First, or the kernel would close the connections of the processes that die.
  kill -KILL "$(second_pid)"
  wait_for 60 eval '! second_is_up'
  for container in "$SECOND_STATE"/containerd/io.containerd.grpc.v1.cri/{containers,sandboxes}/*/; do
    [[ -d $container ]] || continue
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"$(basename "$container")" 2>/dev/null || true
  done
}

second_node() {
  [[ ${1:-} == boot ]] || is_up || { echo "the cluster is not up" >&2; return 1; }
  case ${1:-} in
    start) power_on ;;
    kill) power_off ;;
    stop) power_off; inside --net "$HERE/cluster" node unregister ;;
    cut) cut_off ;;
    reconnect) reconnect ;;
    load) copy_images "${@:2}" ;;
    boot) boot ;;
    is-ready) node_is_ready $SECOND ;;
    unregister) api "/api/v1/nodes?fieldSelector=metadata.name=$SECOND" --request DELETE >/dev/null ;;
    *)
      echo "usage: cluster node start | stop | kill | cut | reconnect | load IMAGE..." >&2
      return 2
      ;;
  esac
}
