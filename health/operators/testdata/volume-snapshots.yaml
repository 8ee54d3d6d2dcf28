snapshot.storage.k8s.io/v1 VolumeSnapshot:
  cutting: {want: Progressing, status: {readyToUse: false}}
  error: {want: Degraded, status: {readyToUse: false, error: {message: no driver}}}
  ready: {want: Healthy finished, status: {readyToUse: true}}
snapshot.storage.k8s.io/v1 VolumeSnapshotClass:
  has no status: {want: Healthy, driver: example.com}
