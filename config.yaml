# Every setting, at its default. Your own config needs only the keys that you change:
# ~/.config/hearsay/config.yaml, /etc/hearsay/config.yaml, or the file named by --config.
# Relative paths in your config start from its folder.

inboxes: [inbox]    # Folders to watch, subfolders included. This default is ./inbox.
state_dir: null     # The store and the reports. null: ~/.local/state/hearsay.
weights_dir: null   # Third-party weights. null: weights/ in a checkout, else ~/.cache/hearsay/weights.
models_dir: null    # Your own trained models, used in place of the shipped ones. null: ~/.local/share/hearsay/models.
rules_dir: null     # Your own rules, laid over the shipped ones. null: rules/ beside your config.
detectors: null     # Detectors to run, such as [ssl_probe, enf]. null: all of them.
device: cpu         # cpu, or cuda to run the encoder on a GPU (needs onnxruntime-gpu).
workers: null       # Scoring processes. null: one for each core.
cluster: null       # Address of a Dask scheduler that scores in place of local processes.

limits:
  max_hours: 12           # Longer recordings are refused.
  max_gigabytes: 4        # Larger files are refused, as are archives that unpack to more.
  max_channels: 32        # Recordings with more channels, in all their tracks together, are refused.
  max_members: 20000      # Archives and mail that hold more files, of any kind, are refused.
  max_nesting: 4          # So are deeper ones. A zip attached to a mail is 2 deep.
  max_mail_megabytes: 150 # Larger mail is refused, because it is parsed in memory.
  worker_gigabytes: 4     # A worker that asks for more memory than this fails its file.
  stall_s: 120            # A worker that makes no progress for this long is killed.
  attempts: 3             # A file that crashes or hangs a worker this often is failed.

watch:
  settle_s: 0.4           # Wait after a writer closes a file, or moves it in.
  quiet_s: 5              # Wait after the last change when no close was seen (network mounts), or a writer came back.
  held_s: 60              # Wait after the last write while the writer keeps the file open.
  scan_s: 10              # Time between full scans; stretched for a large inbox, to stay near 0.5% of a core.
  retry_s: 5              # Time between tries of a file that cannot be opened.
  long_s: 120             # Recordings longer than this leave a worker free for short ones.
  ignore:                 # Names of files and folders that are never scored (shell patterns, any case).
                          # Yours are added to these; "!*.tmp" takes one of these out.
    ["*.part", "*.partial", "*.filepart", "*.tmp", "*.crdownload", ".*.??????", ".~tmp~", ".nfs*",
     "._*", ".DS_Store", "Thumbs.db", "desktop.ini", "@eaDir", "#recycle", ".Trash*", ".stfolder",
     ".stversions", ".dropbox.cache", ".sync", ".recycle", "@Recycle", "$RECYCLE.BIN", "lost+found",
     ".snapshot", ".snapshots", "#snapshot", "@Recently-Snapshot", ".zfs", "System Volume Information"]

live:                     # Files that are scored while they grow.
  enabled: true
  max_calls: null         # Calls beyond this many get their verdict only when they end. null: ten for each worker.
  fastest: 4              # A file that gains more seconds of sound than this in a second is a copy, not a call.

metadata:
  names: []               # Patterns that read a file's name, such as "{date}_{caller}_{agent}.*". The first that fits is used.
  columns: []             # Fields that get a column in the dashboard's list, such as [caller, agent].
  sidecar_wait_s: 0       # How long a file's actions wait for a sidecar that has not come yet.

api:                      # The HTTP API. Its address changes only with a restart.
  enabled: false
  host: 127.0.0.1         # Any other address lets recordings in from the network: give a certificate too.
  port: 8750
  socket: null            # A Unix socket to listen on in place of those, such as /run/hearsay/api.sock.
  certificate: null       # PEM files, for HTTPS.
  key: null
  tokens: {}              # Each client's name, with the digest that `hearsay service token NAME` prints.
  max_requests: 64        # With this many under way, another gets 429.
  max_queued: 1000        # So does an upload, with this many files waiting to be scored.

keep_audio: false         # Keep a copy of each synthetic or uncertain recording, to play after its file has gone.
keep_voiceprints: null    # Keep each speaker's voiceprint, biometric data, for `similar`. false forbids it, and erases them.
                          # null: off until someone turns it on, in the dashboard or with `hearsay voices keep on`.
retention_days: {}        # Forget recordings this long after they arrive, by verdict: {real: 30, gated: 7}. Others stay.

provenance:
  trust_list: []          # PEM files of the C2PA signers and authorities that you trust. With none, no manifest is `valid`.
  watermark: false        # Also look for Resemble AI's Perth watermark. Needs the `perth` extra, and slows scoring.

words:                    # Transcripts, which need the `words` extra.
  model: openai/whisper-small   # Any Whisper: a Hugging Face name or a full path. `hearsay weights words` installs it.
  language: null          # The language spoken, as a code such as en or de. null: found in each half minute.

speaker_drift:
  embedder: builtin       # builtin, or ecapa (SpeechBrain's, fetched by `hearsay weights ecapa`).

second_opinion:
  model: lab260/Spectra-AASIST  # Or any transformers audio classifier: a Hugging Face name or a full path.
  synthetic_label: null   # The classifier's label for synthetic speech. null: found by name.
  windows: 3              # How many windows of a recording it hears, the most suspect first.
