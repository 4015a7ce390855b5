package timeline

import "slices"

// move is the part of a state that follows clusterctl's move. The state holds the objects of one management
// cluster at a time: the source's until the move has ended, and then the target's.
type move struct {
	// Moving holds from the start of a move until it has failed, or the target's objects are all in the record.
	Moving bool
	// SourceEmptied means that clusterctl has begun to delete, so that only the target has the whole cluster.
	SourceEmptied bool
	// origins says, for each object that a step made, whether it is of the template. Copies have new UIDs.
	origins map[Ref]bool
}

func (s *State) applyMove(a *Action) {
	switch a.Verb {
	case Moving:
		s.disturb()
		s.move = move{Moving: true}
	case Left:
		s.leaveSource()
	case Moved:
		s.HandedOver = s.Now
		s.endMove()
	case MoveFailed:
		s.endMove()
	}
}

func (s *State) endMove() {
	s.Moving = false
	s.restartBound()
	s.Asked = s.Now
}

// deletedForMove holds for a deletion that is no teardown. The state keeps the object as it was.
func (s *State) deletedForMove(o *Object) bool {
	if o.ForMove && o.Namespace == s.Namespace {
		s.SourceEmptied = true
		return true
	}
	return false
}

func (s *State) leaveSource() {
	s.move = move{Moving: true, origins: map[Ref]bool{}}
	for _, o := range s.Objects {
		if !s.isOwn(o) {
			continue
		}
		if s.Applied(o.UID) {
			s.origins[withoutUID(o.Ref)] = s.applied[o.UID]
		}
		delete(s.byUID, o.UID)
	}
	s.Objects = slices.DeleteFunc(s.Objects, s.isOwn)
}

// inherit makes a moved object the user's, if its original was.
func (s *State) inherit(o *Object) {
	ofTemplate, madeByStep := s.origins[withoutUID(o.Ref)]
	if !madeByStep || !s.Moving || o.Namespace != s.Namespace {
		return
	}
	s.applied[o.UID] = ofTemplate
	s.added[o.UID] = !ofTemplate
}

func withoutUID(ref Ref) Ref {
	ref.UID = ""
	return ref
}
