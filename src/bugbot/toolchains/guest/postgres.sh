# Starts a throwaway PostgreSQL on the sandbox's loopback, trusting every connection.
set -e
data="$HOME/postgres"
initdb --pgdata="$data" --username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync --wal-segsize=1
pg_ctl start --pgdata="$data" --wait --log="$data.log" \
    --options="-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c shared_buffers=32MB" ||
    { cat "$data.log"; exit 1; }
