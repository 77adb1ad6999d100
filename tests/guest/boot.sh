#!/bin/sh
# The guest's first process. It sets the system up, and then runs the commands of machine.py.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 -o nsdelegate cgroup /sys/fs/cgroup
mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm /home/user
mount -t devpts pts /dev/pts
ln -s /proc/self/fd /dev/fd
for folder in /dev/shm /run /tmp; do mount -t tmpfs tmpfs "$folder"; done
echo '+cpu +cpuset +memory' >/sys/fs/cgroup/cgroup.subtree_control

# The host's folders are at the host's paths, which may lie in root's home.
chmod 755 /root
while read -r tag folder; do
    mkdir -p "$folder"
    mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose "$tag" "$folder"
done </exchange/folders

printf '%s\n' root:x:0:0::/root:/bin/sh user:x:1000:1000::/home/user:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: user:x:1000: >/etc/group
chown user:user /home/user
hostname guest
echo '127.0.0.1 guest localhost' >/etc/hosts
ip link set lo up

until ls /dev/vport*p1; do sleep 0.1; done
exec 3<>"$(echo /dev/vport*p1)"
set +e
echo 0 >&3
while read -r number <&3; do
    sh "/exchange/$number.sh" 3<&- </dev/null >"/exchange/$number.out" 2>"/exchange/$number.err"
    echo $? >&3
done
