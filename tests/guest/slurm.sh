#!/bin/sh
# Starts Slurm in the guest, set up as most clusters are: it hands out cores, and confines a job to
# its cores and memory with cgroups.
set -eu

mkdir -p /etc/slurm /etc/munge /run/munge /run/slurm/control /run/slurm/node
mkdir /sys/fs/cgroup/system.slice
# Slurm 22.05 overlooks the last controller in a list, so it is given one that it does not need.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
echo +cpu +cpuset +memory +pids >/sys/fs/cgroup/system.slice/cgroup.subtree_control
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=guest
SlurmctldHost=guest
StateSaveLocation=/run/slurm/control
SlurmdSpoolDir=/run/slurm/node
SlurmctldLogFile=/run/slurm/control.log
SlurmdLogFile=/run/slurm/node.log
MailProg=/bin/true
MessageTimeout=100
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=200
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
NodeName=guest Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1700
PartitionName=all Nodes=guest Default=YES
CONF
cat >/etc/slurm/cgroup.conf <<CONF
CgroupPlugin=cgroup/v2
IgnoreSystemd=yes
ConstrainCores=yes
ConstrainRAMSpace=yes
CONF

# Slurm resolves no name unless the machine has an address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
# The packages' scripts and libpmix-dev would have made these links.
for program in /usr/sbin/slurm*-wlm; do ln -s "$program" "${program%-wlm}"; done
for library in /usr/lib/*/libpmix.so.2 /usr/lib/*/pmix2/lib/libpmix.so.2; do
    ln -s "$library" "${library%.2}"
done
mungekey --create --force
munged --force
slurmctld
slurmd
for _ in $(seq 200); do
    [ "$(sinfo --noheader --format %t)" = idle ] && exit
    sleep 0.2
done
cat /run/slurm/*.log >&2
exit 1
