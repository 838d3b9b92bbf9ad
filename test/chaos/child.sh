# A child that keeps its own record in $1.record: one line of "what pid tick born" for its start, for a SIGTERM, and for
# each earlier instance that it finds alive. It then crashes if the file $1.broken exists.
record=$1.record

# Sets `born` to a live process's start, in ticks since boot.
look() {
  read -r stat 2>/dev/null <"/proc/$1/stat" || return 1
  set -- ${stat##*) }
  born=${20}
  [ "$1" != Z ] && [ "$1" != X ]
}

# A birth only tells one process from another. It is no time of a start: a respawn runs in a shell forked ahead of time.
note() {
  read -r up _ </proc/uptime
  echo "$1 $2 ${up%.*}${up#*.} $born" >>"$record"
}

stop() {
  note stop $$
  # Long enough for a kill of the daemon to fall between the signal and the exit.
  sleep 0.02
  exit 0
}

trap stop TERM
look $$
# Written before the search, so that of two which start together at least one sees the other.
note start $$
while read -r what pid _ birth; do
  if [ "$what" = start ] && [ "$pid" != $$ ] && look "$pid" && [ "$born" = "$birth" ]; then
    note twin "$pid"
  fi
done <"$record"

[ ! -e "$1.broken" ] || exit 1
sleep 3600 &
wait
