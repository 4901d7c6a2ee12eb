# A database chart pins an image tag that its vendor has since taken off Docker Hub. The registry answers, and has no
# such tag. Point the release at an image that exists (the vendor moved old tags to another repository). It is no matter
# of login or network.
- workload: course/StatefulSet/lab-mysql
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixImage
  says:
  - mysql
  - not found
  - image
